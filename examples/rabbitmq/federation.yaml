# A URI without a host means this broker. Another is amqps://user:password@host/vhost.
apiVersion: v1
kind: Secret
metadata:
  name: head-office
stringData:
  uri: amqp:///%2F
---
apiVersion: rabbitmq.com/v1beta1
kind: Federation
metadata:
  name: head-office
spec:
  name: head-office
  vhost: shop
  uriSecret:
    name: head-office
  exchange: amq.topic
  maxHops: 1
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
