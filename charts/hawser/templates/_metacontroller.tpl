{{/* The ServiceAccount that Metacontroller runs as. */}}
{{- define "hawser.metacontrollerAccount" -}}
{{- with .Values.metacontroller -}}
name: {{ ternary "hawser-metacontroller" .serviceAccount (not (empty .bundled)) | quote }}
namespace: {{ ternary $.Release.Namespace .namespace (not (empty .bundled)) | quote }}
{{- end }}
{{- end }}

{{/* What the bundled one needs, whichever kinds it serves. charts/metacontroller-values.yaml gives the reasons. */}}
{{- define "hawser.metacontrollerRules" -}}
clusterWide:
  - apiGroups: [metacontroller.k8s.io]
    resources: [compositecontrollers, controllerrevisions, decoratorcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
ownNamespace:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
{{- end }}

{{/* One that runs in the cluster and is not the bundled one, as JSON. It is empty if there is none. */}}
{{- define "hawser.otherMetacontroller" -}}
{{- $found := dict }}
{{- range $kind := list "Deployment" "StatefulSet" }}
  {{- range (lookup "apps/v1" $kind "" "").items }}
    {{- $isBundled := and (hasPrefix "hawser-metacontroller" .metadata.name) (eq .metadata.namespace $.Release.Namespace) }}
    {{- $pod := .spec.template.spec }}
    {{- $workload := dict "name" .metadata.name "namespace" .metadata.namespace "serviceAccount" ($pod.serviceAccountName | default "default") }}
    {{- if and .spec.replicas (not $isBundled) }}
      {{- range $pod.containers }}
        {{- if regexMatch "(^|/)metacontroller(:|@|$)" (.image | default "") }}{{ $found = $workload }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $found }}
{{- end }}

{{/*
Helm applies a crds/ folder before it reads any template, so a chart can only say this afterwards. The CRD is
ours by its annotation, and had another spec before if it is past its first generation.
*/}}
{{- define "hawser.replacedCrds" -}}
{{- with and .Release.IsInstall (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "decoratorcontrollers.metacontroller.k8s.io").metadata }}
{{- if and (gt (int .generation) 1) (eq (dig "annotations" "api-approved.kubernetes.io" "" .) "unapproved, the group is Metacontroller's") }}

Helm has replaced Metacontroller's CRDs with this chart's, as it does without --server-side=false. Every controller works as before, but its fields are no longer checked. To restore them, take the CRDs of your version and run: kubectl apply --server-side --force-conflicts --filename FILE
{{- end }}
{{- end }}
{{- end }}
