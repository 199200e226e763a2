apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AzureVNetPeering
metadata:
  name: shop
spec:
  # The cluster must run at Azure.
  clusterRef:
    name: orders
    clusterKind: Kafka
  peerSubscriptionId: 00000000-0000-4000-8000-000000000001
  peerResourceGroup: shop
  peerVirtualNetworkName: shop-network
  peerSubnets: [172.16.0.0/24]
