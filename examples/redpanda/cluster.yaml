# A Cluster of the Redpanda operator. Hawser checks it without any annotation; these two are optional.
apiVersion: redpanda.vectorized.io/v1alpha1
kind: Cluster
metadata:
  name: payments
  annotations:
    hawser.dev/drift-policy: report
    hawser.dev/interval: 30s
spec:
  image: redpandadata/redpanda
  version: v24.3.1
  replicas: 3
  resources:
    limits: { cpu: 2, memory: 8Gi }
  configuration:
    kafkaApi:
      - port: 9092
    adminApi:
      - port: 9644
  additionalConfiguration:
    redpanda.default_topic_partitions: '12'
