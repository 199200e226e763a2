{{- /* In templates/, since Helm never upgrades crds/. Deleting a CRD deletes its objects, so nothing may. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false,ServerSideApply=true" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $name := splitList "," (include "hawser.providers" .) }}
{{- $text := $.Files.Get (printf "generated/%s.crds.yaml" $name) }}
{{- range $key, $value := (get $.Values.providers $name).settings }}
{{- if $value }}{{ $text = $.Files.Get (printf "generated/%s.%s.crds.yaml" $name $key) | default $text }}{{ end }}
{{- end }}
{{- range (fromYaml $text).crds }}
{{- $_ := set .metadata "annotations" $keep }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
