apiVersion: clusters.instaclustr.com/v1beta1
kind: Cassandra
metadata:
  name: profiles
spec:
  version: 5.0.4
  slaTier: NON_PRODUCTION
  passwordAndUserAuth: true
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.10.0.0/16
      nodeSize: CAS-DEV-t4g.small-5
      nodesNumber: 3
      replicationFactor: 3
      clientToClusterEncryption: true
      continuousBackup: false
      privateIpBroadcastForDiscovery: false
    - name: west
      cloudProvider: AWS_VPC
      region: US_WEST_2
      network: 10.11.0.0/16
      nodeSize: CAS-DEV-t4g.small-5
      nodesNumber: 3
      replicationFactor: 3
      clientToClusterEncryption: true
      continuousBackup: false
      privateIpBroadcastForDiscovery: false
  userRefs:
    - name: profile-service
      namespace: default
