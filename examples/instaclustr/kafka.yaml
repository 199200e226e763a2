apiVersion: clusters.instaclustr.com/v1beta1
kind: Kafka
metadata:
  name: orders
spec:
  version: 3.9.2
  slaTier: NON_PRODUCTION
  replicationFactor: 3
  partitionsNumber: 3
  allowDeleteTopics: true
  autoCreateTopics: false
  clientToClusterEncryption: true
  dataCentres:
    - cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.0.0.0/16
      nodeSize: KFK-DEV-t4g.small-5
      nodesNumber: 3
  userRefs:
    - name: checkout
      namespace: default
