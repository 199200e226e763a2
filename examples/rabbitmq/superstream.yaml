apiVersion: rabbitmq.com/v1alpha1
kind: SuperStream
metadata:
  name: invoices
spec:
  name: invoices
  vhost: shop
  partitions: 2
  routingKeys: [europe, america]
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
