apiVersion: clusters.instaclustr.com/v1beta1
kind: Redis
metadata:
  name: sessions
spec:
  version: 7.2.4
  slaTier: NON_PRODUCTION
  clientEncryption: true
  passwordAndUserAuth: true
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.30.0.0/16
      nodeSize: RDS-DEV-t4g.small-20
      masterNodes: 3
      replicaNodes: 3
  userRefs:
    - name: storefront
      namespace: default
