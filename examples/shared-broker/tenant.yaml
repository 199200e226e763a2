# The namespace shop may name the vhost shop, and any whose name starts with `shop.`.
apiVersion: rabbitmq.com/v1beta1
kind: Vhost
metadata:
  name: shop
  namespace: shop
spec:
  name: shop
  rabbitmqClusterReference:
    namespace: messaging
    connectionSecret:
      name: rabbitmq
---
apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: orders
  namespace: shop
spec:
  name: orders
  vhost: shop
  type: quorum
  rabbitmqClusterReference:
    namespace: messaging
    connectionSecret:
      name: rabbitmq
---
# Its name is generated as shop.<random>, into the Secret checkout-user-credentials.
apiVersion: rabbitmq.com/v1beta1
kind: User
metadata:
  name: checkout
  namespace: shop
spec:
  tags: [management]
  rabbitmqClusterReference:
    namespace: messaging
    connectionSecret:
      name: rabbitmq
---
apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata:
  name: checkout
  namespace: shop
spec:
  vhost: shop
  userReference:
    name: checkout
  permissions:
    write: .*
    read: ^orders$
  rabbitmqClusterReference:
    namespace: messaging
    connectionSecret:
      name: rabbitmq
