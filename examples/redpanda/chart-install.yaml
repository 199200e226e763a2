# Reports on the Helm release "redpanda" of Redpanda's chart, with SASL enabled. It never writes.
apiVersion: hawser.dev/v1alpha1
kind: RedpandaConfig
metadata:
  name: chart
  namespace: streaming
spec:
  chartConfigMapRef: { name: redpanda }
  adminUrls:
    - https://redpanda-0.redpanda.streaming.svc.cluster.local:9644
    - https://redpanda-1.redpanda.streaming.svc.cluster.local:9644
    - https://redpanda-2.redpanda.streaming.svc.cluster.local:9644
  tls:
    caSecretRef: { name: redpanda-default-cert }
  credentialsSecretRef: { name: redpanda-bootstrap-user, username: kubernetes-controller }
