apiVersion: clusters.instaclustr.com/v1beta1
kind: KafkaConnect
metadata:
  name: connectors
spec:
  version: 3.9.2
  slaTier: NON_PRODUCTION
  targetCluster:
    - managedCluster:
        - clusterRef:
            name: orders
          kafkaConnectVpcType: KAFKA_VPC
  dataCentres:
    - name: east
      cloudProvider: AWS_VPC
      region: US_EAST_1
      network: 10.40.0.0/16
      nodeSize: KCN-DEV-t4g.medium-30
      nodesNumber: 3
      replicationFactor: 3
