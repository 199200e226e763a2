# The platform team's connection. Other namespaces use it without being able to read it.
apiVersion: v1
kind: Secret
metadata:
  name: rabbitmq
  namespace: messaging
  annotations:
    rabbitmq.com/topology-allowed-namespaces: shop,billing
    hawser.dev/tenant-scope: '{namespace},{namespace}.*'
stringData:
  uri: http://rabbitmq.messaging.svc:15672
  username: hawser
  password: change-me
