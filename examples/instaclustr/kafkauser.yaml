apiVersion: v1
kind: Secret
metadata:
  name: checkout-login
stringData:
  username: checkout
  password: replace-this-password
---
apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: KafkaUser
metadata:
  name: checkout
spec:
  secretRef:
    name: checkout-login
    namespace: default
  # Its rights come from a KafkaACL.
  initialPermissions: none
  authMechanism: SASL
  saslScramMechanism: SCRAM-SHA-512
