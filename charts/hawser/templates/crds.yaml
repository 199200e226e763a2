{{- /* In templates/, since Helm never upgrades crds/. Deleting a CRD deletes its objects, so nothing may. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false,ServerSideApply=true" "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range $name := splitList "," (include "hawser.providers" .) }}
{{- range ($.Files.Get (printf "generated/%s.crds.yaml" $name) | fromYaml).crds }}
{{- $_ := set .metadata "annotations" $keep }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
