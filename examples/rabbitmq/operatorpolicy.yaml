apiVersion: rabbitmq.com/v1beta1
kind: OperatorPolicy
metadata:
  name: size-cap
spec:
  name: size-cap
  vhost: shop
  pattern: .*
  applyTo: quorum_queues
  definition:
    max-length-bytes: 1073741824
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
