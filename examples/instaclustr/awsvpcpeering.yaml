apiVersion: clusterresources.instaclustr.com/v1beta1
kind: AWSVPCPeering
metadata:
  name: shop
spec:
  clusterRef:
    name: orders
    clusterKind: Kafka
  peerAwsAccountId: '123456789012'
  peerVpcId: vpc-0123456789abcdef0
  peerRegion: US_EAST_1
  peerSubnets: [172.16.0.0/24, 172.16.1.0/24]
