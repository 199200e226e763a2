apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AWSEndpointServicePrincipal
metadata:
  name: checkout
spec:
  # The data centre must have PrivateLink.
  clusterRef:
    name: orders
    clusterKind: Kafka
  principalArn: arn:aws:iam::123456789012:role/checkout
