{{- if include "hawser.bootstraps" . }}
# Empty, so that every render is the same. Hawser puts a token and a certificate in when it first starts.
apiVersion: v1
kind: Secret
metadata:
  name: hawser-hook
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
type: Opaque
{{- end }}
