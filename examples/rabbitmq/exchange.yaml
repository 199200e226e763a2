apiVersion: rabbitmq.com/v1beta1
kind: Exchange
metadata:
  name: events
spec:
  name: events
  vhost: shop
  type: topic
  durable: true
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
