apiVersion: clusterresources.instaclustr.com/v1beta1
kind: ClusterNetworkFirewallRule
metadata:
  name: office
spec:
  clusterRef:
    name: orders
    clusterKind: Kafka
  type: KAFKA
  network: 192.0.2.0/24
