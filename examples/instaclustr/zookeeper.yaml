apiVersion: clusters.instaclustr.com/v1beta1
kind: Zookeeper
metadata:
  name: locks
spec:
  version: 3.9.3
  slaTier: NON_PRODUCTION
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.60.0.0/16
      nodeSize: zookeeper-developer-t3.small-20
      nodesNumber: 3
      clientToServerEncryption: true
