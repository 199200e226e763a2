apiVersion: rabbitmq.com/v1beta1
kind: Vhost
metadata:
  name: shop
spec:
  name: shop
  defaultQueueType: quorum
  tags: [production]
  limits:
    connections: 500
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
