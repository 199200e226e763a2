apiVersion: clusters.instaclustr.com/v1beta1
kind: PostgreSQL
metadata:
  name: ledger
spec:
  version: 17.5.0
  slaTier: NON_PRODUCTION
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.20.0.0/16
      nodeSize: PGS-DEV-t4g.small-5
      nodesNumber: 2
      clientEncryption: true
      intraDataCentreReplication:
        - replicationMode: SYNCHRONOUS
  clusterConfigurations:
    statement_timeout: '30000'
