apiVersion: rabbitmq.com/v1beta1
kind: User
metadata:
  name: checkout
spec:
  # The credentials are generated, into the Secret checkout-user-credentials.
  tags: [management]
  limits:
    channels: 200
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
