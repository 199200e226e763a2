apiVersion: v1
kind: ServiceAccount
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
{{- if .Values.rbac.create }}
{{- $rules := (include "hawser.generated" . | fromJson).rules }}
{{- $own := $rules.ownNamespace | default list }}
{{- if include "hawser.bootstraps" . }}
  {{- $own = append $own (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list "hawser-hook") "verbs" (list "get" "patch")) }}
{{- end }}
{{- $hawser := dict "name" "hawser" "namespace" .Release.Namespace }}
{{- $metacontroller := include "hawser.metacontrollerAccount" . | fromYaml }}
{{- $bundled := dict "clusterWide" list }}
{{- if .Values.metacontroller.bundled }}{{ $bundled = include "hawser.metacontrollerRules" . | fromYaml }}{{ end }}
{{- range list
  (dict "kind" "ClusterRole" "name" "hawser" "rules" $rules.clusterWide "subject" $hawser)
  (dict "kind" "Role" "name" "hawser" "rules" $own "subject" $hawser)
  (dict "kind" "ClusterRole" "name" "hawser-metacontroller" "rules" (concat $bundled.clusterWide $rules.metacontroller) "subject" $metacontroller)
  (dict "kind" "Role" "name" "hawser-metacontroller" "rules" $bundled.ownNamespace "subject" $metacontroller) }}
{{- if and .rules .subject.name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "hawser.labels" $ | nindent 4 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels: {{- include "hawser.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    {{- toYaml .subject | nindent 4 }}
{{- end }}
{{- end }}
{{- if .Values.rbac.aggregate }}
{{- range list "view" "edit" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawser-{{ . }}
  labels:
    {{- include "hawser.labels" $ | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ . }}: "true"
rules: {{- toYaml (get $rules . | default list) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
