apiVersion: rabbitmq.com/v1beta1
kind: Binding
metadata:
  name: orders
spec:
  vhost: shop
  source: events
  destination: orders
  destinationType: queue
  routingKey: order.#
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
