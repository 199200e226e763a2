apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: orders
spec:
  name: orders
  vhost: shop
  type: quorum
  arguments:
    x-delivery-limit: 5
  deleteIfEmpty: true
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
