{{- /*
What only the cluster can tell, checked before the release changes. Without a cluster, as in `helm template`,
every lookup is empty and nothing is refused.
*/}}

{{- /* Helm would refuse too, but not under the --take-ownership that an old operator's CRDs need. */}}
{{- if and .Release.IsInstall .Values.rbac.create }}
  {{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "hawser" }}
  {{- $name := dig "metadata" "annotations" "meta.helm.sh/release-name" .Release.Name $role }}
  {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" .Release.Namespace $role }}
  {{- if or (ne $name .Release.Name) (ne $namespace .Release.Namespace) }}
    {{- fail (printf "Hawser is already installed, as the release %s in %s. A cluster has one release, so upgrade that one" $name $namespace) }}
  {{- end }}
{{- end }}

{{- /* The old operator knows none of Hawser's guards. It is recognised as `hawser doctor` does it. */}}
{{- if and .Values.controllers.install (not .Values.controllers.selector) }}
  {{- range $operator := (include "hawser.generated" . | fromJson).operators }}
    {{- if include "hawser.servesAlready" (dict "root" $ "controllers" .controllers) }}{{ continue }}{{ end }}
    {{- range $kind := list "Deployment" "StatefulSet" }}
      {{- range $workload := (lookup "apps/v1" $kind "" "").items }}
        {{- if not (or .spec.replicas (dig "status" "replicas" 0 .)) }}{{ continue }}{{ end }}
        {{- range .spec.template.spec.containers }}
          {{- if and (regexMatch $operator.image (.image | default "")) (not (include "hawser.scopesDiffer" (list .env $.Values.env))) }}
            {{- with $workload.metadata }}
              {{- fail (printf "The %s is running as %s %s/%s. It would fight Hawser over every object, and delete what Hawser's guards would hold. Do not uninstall it, which can delete its CRDs. Follow `hawser doctor`, and try again once its Pods are gone. To stop it, run: kubectl scale %s %s -n %s --replicas=0" $operator.name $kind .namespace .name (lower $kind) .name .namespace) }}
            {{- end }}
          {{- end }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $bundledRuns := false }}
{{- if or .Release.IsUpgrade .Values.metacontroller.bundled }}
  {{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
    {{- if and (hasPrefix "hawser-metacontroller" .metadata.name) (eq (dig "metadata" "labels" "app.kubernetes.io/part-of" "" .) "hawser") }}
      {{- $bundledRuns = true }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if .Values.metacontroller.bundled }}
  {{- /* Two would both call every hook, and undo each other's children. One that comes later holds up no upgrade. */}}
  {{- with and (not $bundledRuns) (include "hawser.otherMetacontroller" . | fromJson) }}
    {{- fail (printf "A Metacontroller already runs here, as %s/%s. To use it, leave metacontroller.bundled off, and set metacontroller.namespace=%s and metacontroller.serviceAccount=%s%s" .namespace .name .namespace .serviceAccount (include "hawser.replacedCrds" $)) }}
  {{- end }}
{{- else if $bundledRuns }}
  {{- /* An upgrade that sets one value drops all the others, and this one's default is false. */}}
  {{- if and .Values.metacontroller.replicas (not (include "hawser.otherMetacontroller" . | fromJson)) }}
    {{- fail "Without metacontroller.bundled, this upgrade would remove the only Metacontroller, and no object would be served. To keep the release's values, add --reset-then-reuse-values. To remove it, set metacontroller.replicas=0 too" }}
  {{- end }}
{{- else if and .Values.controllers.install (not (.Capabilities.APIVersions.Has "metacontroller.k8s.io/v1alpha1")) }}
  {{- if and (lookup "v1" "Namespace" "" "default") (not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "decoratorcontrollers.metacontroller.k8s.io")) }}
    {{- fail "This cluster has no Metacontroller. Install one first, or have the chart bring it with --set metacontroller.bundled=true" }}
  {{- end }}
{{- end }}
