apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: UserCertificate
metadata:
  name: checkout
spec:
  clusterRef:
    name: orders
    namespace: default
  userRef:
    name: checkout
    namespace: default
  validPeriod: 12
  # The key goes into the Secret checkout-csr, and the certificate into checkout-signed-cert.
  certificateRequestTemplate:
    country: AU
    organization: Example
    organizationalUnit: Shop
