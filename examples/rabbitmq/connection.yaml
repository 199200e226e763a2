# The other examples find the broker through this Secret.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
stringData:
  uri: http://rabbitmq.messaging.svc:15672
  username: guest
  password: guest
