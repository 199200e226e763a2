{{/*
Whether one of these controllers is in the cluster already, and not just for a trial under a selector.
It takes the chart's context as `root`.
*/}}
{{- define "hawser.servesAlready" -}}
{{- if and .root.Release.IsUpgrade (.root.Capabilities.APIVersions.Has "metacontroller.k8s.io/v1alpha1") }}
  {{- $shard := keys (.root.Values.controllers.shards | default dict) | sortAlpha | first }}
  {{- range .controllers }}
    {{- with (lookup .apiVersion .kind "" (list .metadata.name $shard | compact | join "-")).spec }}
      {{- if or $shard (not (.parentResource | default (first (.resources | default list))).labelSelector) }}true{{ break }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Whether the variables of two containers confine them to namespaces that they do not share. Only a plain value shows that. */}}
{{- define "hawser.scopesDiffer" -}}
{{- $scopes := list }}
{{- range $env := . }}
  {{- range $env }}
    {{- if and (eq .name "OPERATOR_SCOPE_NAMESPACE") .value }}
      {{- $scopes = append $scopes (.value | nospace | splitList "," | compact | uniq) }}
      {{- break }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if eq (len $scopes) 2 }}
  {{- $both := concat (first $scopes) (last $scopes) }}
  {{- if eq (len $both) (len (uniq $both)) }}true{{ end }}
{{- end }}
{{- end }}
