apiVersion: hawser.dev/v1alpha1
kind: FederationUpstreamSet
metadata:
  name: offices
spec:
  name: offices
  vhost: shop
  upstreams:
    - upstream: head-office
      maxHops: 2
  rabbitmqClusterReference:
    connectionSecret:
      name: rabbitmq
