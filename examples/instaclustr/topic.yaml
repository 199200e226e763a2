apiVersion: kafkamanagement.instaclustr.com/v1beta1
kind: Topic
metadata:
  name: payments
spec:
  clusterRef:
    name: orders
  topic: payments
  partitions: 6
  replicationFactor: 3
  configs:
    retention.ms: '86400000'
