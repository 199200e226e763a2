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

{{/*
Two would both call every hook, and undo each other's children. Once the bundled one runs, one that comes
later does not hold up an upgrade.
*/}}
{{- define "hawser.refuseSecondMetacontroller" -}}
{{- $ours := false }}
{{- $others := list }}
{{- range $kind := list "Deployment" "StatefulSet" }}
  {{- range $workload := (lookup "apps/v1" $kind "" "").items }}
    {{- if and (hasPrefix "hawser-metacontroller" .metadata.name) (eq .metadata.namespace $.Release.Namespace) }}
      {{- $ours = true }}
    {{- else if .spec.replicas }}
      {{- range .spec.template.spec.containers }}
        {{- if regexMatch "(^|/)metacontroller(:|@|$)" (.image | default "") }}
          {{- $others = append $others $workload }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if and $others (not $ours) }}
  {{- with first $others }}
    {{- fail (printf "A Metacontroller already runs here, as %s/%s. To use it, leave metacontroller.bundled off, and set metacontroller.namespace=%s and metacontroller.serviceAccount=%s" .metadata.namespace .metadata.name .metadata.namespace (.spec.template.spec.serviceAccountName | default "default")) }}
  {{- end }}
{{- end }}
{{- end }}
