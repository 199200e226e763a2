apiVersion: hawser.dev/v1alpha1
kind: RabbitmqAudit
metadata:
  name: production
spec:
  ignore:
    - kind: Queue
      name: tmp-*
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
