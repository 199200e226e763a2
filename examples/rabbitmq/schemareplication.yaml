apiVersion: v1
kind: Secret
metadata:
  name: primary
stringData:
  username: replicator
  password: change-me
---
apiVersion: rabbitmq.com/v1beta1
kind: SchemaReplication
metadata:
  name: standby
spec:
  upstreamSecret:
    name: primary
  endpoints: primary.example.com:5672
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
