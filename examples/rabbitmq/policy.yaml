apiVersion: rabbitmq.com/v1beta1
kind: Policy
metadata:
  name: orders
spec:
  name: orders
  vhost: shop
  pattern: ^orders$
  applyTo: queues
  definition:
    max-length: 100000
    overflow: reject-publish
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
