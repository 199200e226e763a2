apiVersion: rabbitmq.com/v1beta1
kind: TopicPermission
metadata:
  name: checkout
spec:
  vhost: shop
  userReference:
    name: checkout
  permissions:
    exchange: events
    write: ^order\.
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
