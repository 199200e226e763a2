# A URI without a host means this broker. Another is amqps://user:password@host/vhost.
apiVersion: v1
kind: Secret
metadata:
  name: legacy-orders
stringData:
  srcUri: amqp:///%2F
  destUri: amqp:///shop
---
apiVersion: rabbitmq.com/v1beta1
kind: Shovel
metadata:
  name: legacy-orders
spec:
  name: legacy-orders
  vhost: shop
  uriSecret:
    name: legacy-orders
  srcQueue: legacy-orders
  destQueue: orders
  ackMode: on-confirm
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
