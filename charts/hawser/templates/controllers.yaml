{{- if .Values.controllers.install }}
{{- if and .Values.controllers.shards .Values.controllers.selector }}
  {{- fail "Set controllers.selector or controllers.shards, not both" }}
{{- end }}
{{- $url := include "hawser.hookUrl" . }}
{{- $query := ternary "" (printf "?revision=%d" (int .Values.hooks.revision)) (empty .Values.hooks.revision) }}
{{- $endpoint := dict "host" (urlParse $url).host
  "caBundle" (dict "secretRef" (dict "namespace" .Release.Namespace "name" (include "hawser.tlsSecret" .) "key" "ca.crt"))
  "authorization" (dict "secretRef" (dict "namespace" .Release.Namespace "name" (include "hawser.tokenSecret" .) "key" "token")) }}
{{- range $shard, $selector := .Values.controllers.shards | default (dict "" .Values.controllers.selector) }}
{{- range $controller := (include "hawser.generated" $ | fromJson).controllers }}
  {{- $spec := $controller.spec }}
  {{- if $shard }}
    {{- $_ := set $controller.metadata "name" (printf "%s-%s" $controller.metadata.name $shard) }}
    {{- $_ := set $controller.metadata.labels "hawser.dev/shard" $shard }}
  {{- end }}
  {{- $parent := $spec.parentResource | default (first ($spec.resources | default list)) }}
  {{- if $selector }}{{ $_ := set $parent "labelSelector" $selector }}{{ end }}
  {{- if not $.Values.controllers.finalizers }}{{ $_ := unset $spec.hooks "finalize" }}{{ end }}
  {{- range $spec.hooks }}
    {{- $_ := set .webhook "url" (printf "%s%s%s" $url (urlParse .webhook.url).path $query) }}
  {{- end }}
  {{- $_ := set $spec "resyncPeriodSeconds" (mulf $.Values.intervalSeconds (ternary 1.5 1 (empty $parent.ignoreStatusChanges)) | ceil | int) }}
  {{- $_ := set $spec "endpointConfigs" (list $endpoint) }}
---
{{ toYaml $controller }}
{{- end }}
{{- end }}
{{- end }}
