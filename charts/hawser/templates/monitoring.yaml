{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "hawser.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "hawser.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "hawser.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
{{- /* Hook calls may be 1.5 intervals apart. */}}
{{- $silence := max 300 (mul 2 .Values.intervalSeconds) }}
spec: {{- .Files.Get "monitoring/alerts.yaml" | replace "_seconds) < 300)" (printf "_seconds) < %d)" $silence) | nindent 2 }}
{{- end }}
