apiVersion: v1
kind: Service
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
spec:
  selector: {{- include "hawser.selector" . | nindent 4 }}
  ports:
    - { name: hooks, port: 443, targetPort: hooks }
    - { name: metrics, port: 8081, targetPort: probes }
{{- if .Values.networkPolicy.enabled }}
---
# Egress stays open: the upstreams are wherever the manifests say.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hawser
  namespace: {{ .Release.Namespace }}
  labels: {{- include "hawser.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "hawser.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: hooks }]
      from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ (include "hawser.metacontrollerAccount" . | fromYaml).namespace | quote }}
          {{- if .Values.metacontroller.bundled }}
          podSelector:
            matchLabels:
              app.kubernetes.io/component: metacontroller
          {{- end }}
    - ports: [{ port: probes }]
{{- end }}
