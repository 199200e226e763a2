apiVersion: clusterresources.instaclustr.com/v1beta1
kind: GCPVPCPeering
metadata:
  name: shop
spec:
  # The cluster must run at Google Cloud.
  clusterRef:
    name: orders
    clusterKind: Kafka
  peerProjectId: example-project
  peerVpcNetworkName: shop-network
  peerSubnets: [172.16.0.0/24]
