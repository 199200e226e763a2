apiVersion: clusters.instaclustr.com/v1beta1
kind: Cadence
metadata:
  name: workflows
spec:
  version: 1.3.1
  slaTier: NON_PRODUCTION
  useCadenceWebAuth: true
  # This also makes the Cassandra cassandra-workflows, which is billed too.
  packagedProvisioning:
    - solutionSize: Developer
      useAdvancedVisibility: false
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.50.0.0/16
      nodeSize: CAD-DEV-t3.small-5
      nodesNumber: 2
      clientEncryption: true
