apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata:
  name: checkout
spec:
  vhost: shop
  userReference:
    name: checkout
  permissions:
    write: ^events$
    read: ^orders$
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
