apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AWSSecurityGroupFirewallRule
metadata:
  name: checkout
spec:
  clusterRef:
    name: orders
    clusterKind: Kafka
  type: KAFKA
  securityGroupId: sg-0123456789abcdef0
