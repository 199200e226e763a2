# A Redpanda of today's Redpanda operator. Hawser reports on it without any annotation; this one is optional.
apiVersion: cluster.redpanda.com/v1alpha2
kind: Redpanda
metadata:
  name: orders
  annotations:
    hawser.dev/interval: 30s
spec:
  clusterSpec:
    statefulset:
      replicas: 3
    config:
      cluster:
        log_retention_ms: 2592000000
      # The chart would drop a zero under cluster or tunable.
      extraClusterConfiguration:
        group_initial_rebalance_delay: { repr: '0' }
