apiVersion: clusters.instaclustr.com/v1beta1
kind: OpenSearch
metadata:
  name: catalogue
spec:
  version: 2.19.5
  slaTier: NON_PRODUCTION
  dataCentres:
    - cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.1.0.0/16
      numberOfRacks: 3
  clusterManagerNodes:
    - nodeSize: SRH-DEV-t4g.small-5
      dedicatedManager: true
  dataNodes:
    - nodeSize: SRH-DEV-t4g.small-30
      nodesNumber: 3
  userRefs:
    - name: indexer
      namespace: default
