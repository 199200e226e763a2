{{/* The controllers' names are fixed, so a cluster has one release, and its objects need no prefix. */}}
{{- define "hawser.selector" -}}
app.kubernetes.io/name: hawser
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "hawser.labels" -}}
{{ include "hawser.selector" . }}
app.kubernetes.io/part-of: hawser
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The enabled providers, separated by commas. */}}
{{- define "hawser.providers" -}}
{{- $names := list }}
{{- range $name, $provider := .Values.providers }}
  {{- if $provider.enabled }}{{ $names = append $names $name }}{{ end }}
{{- end }}
{{- required "Enable at least one provider" (join "," $names) }}
{{- end }}

{{- define "hawser.image" -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end }}

{{/* OpenShift gives each namespace its own ids, and refuses a Pod that asks for the chart's. */}}
{{- define "hawser.podSecurityContext" -}}
{{- $context := deepCopy (.Values.podSecurityContext | default dict) }}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
  {{- range list "runAsUser" "runAsGroup" "fsGroup" }}
    {{- if eq (get $context . | int) 1000 }}{{ $_ := unset $context . }}{{ end }}
  {{- end }}
{{- end }}
{{- toYaml $context }}
{{- end }}

{{- define "hawser.hookUrl" -}}
{{ .Values.hooks.url | default (printf "https://hawser.%s.svc" .Release.Namespace) }}
{{- end }}

{{- define "hawser.tokenSecret" }}{{ .Values.hooks.tokenSecret | default "hawser-hook" }}{{ end }}
{{- define "hawser.tlsSecret" }}{{ .Values.hooks.tlsSecret | default "hawser-hook" }}{{ end }}
{{- define "hawser.bootstraps" }}{{ if not (and .Values.hooks.tokenSecret .Values.hooks.tlsSecret) }}true{{ end }}{{ end }}

{{/*
The controllers, rules and old operators of all enabled providers, from generated/. A switch that is on picks
the file named after it. Text fills the placeholder named after it; a rule whose text is empty is left out.
*/}}
{{- define "hawser.generated" -}}
{{- $all := dict "controllers" list "operators" list "rules" dict }}
{{- range $name := splitList "," (include "hawser.providers" .) }}
  {{- $settings := (get $.Values.providers $name).settings }}
  {{- $text := $.Files.Get (printf "generated/%s.yaml" $name) }}
  {{- range $key, $value := $settings }}
    {{- if $value }}{{ $text = $.Files.Get (printf "generated/%s.%s.yaml" $name $key) | default $text }}{{ end }}
  {{- end }}
  {{- range $key, $value := $settings }}
    {{- if $value }}{{ $text = replace (printf "value-of-%s" $key) (toJson (toString $value)) $text }}{{ end }}
  {{- end }}
  {{- $data := fromYaml $text }}
  {{- $_ := set $all "controllers" (concat $all.controllers $data.controllers) }}
  {{- with $data.operator }}
    {{- $_ := set $all "operators" (append $all.operators (set . "controllers" $data.controllers)) }}
  {{- end }}
  {{- range $role, $rules := $data.rules }}
    {{- range $rules }}
      {{- if not (hasPrefix "value-of-" (first (.resourceNames | default (list "")))) }}
        {{- $_ := set $all.rules $role (append (get $all.rules $role | default list) . | uniq) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $all }}
{{- end }}
