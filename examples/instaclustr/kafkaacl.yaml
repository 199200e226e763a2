apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: KafkaACL
metadata:
  name: checkout
spec:
  clusterRef:
    name: orders
  userQuery: checkout
  acls:
    - principal: User:checkout
      permissionType: ALLOW
      operation: WRITE
      resourceType: TOPIC
      patternType: LITERAL
      resourceName: payments
      host: '*'
