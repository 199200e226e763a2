apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Mirror
metadata:
  name: legacy-orders
spec:
  clusterRef:
    name: connectors
  sourceCluster:
    - alias: legacy
      externalCluster:
        - sourceConnectionProperties: |
            bootstrap.servers=kafka.example.com:9093
            security.protocol=SSL
  topicsRegex: orders.*
  renameMirroredTopics: true
  maxTasks: 3
  targetLatency: 30000
