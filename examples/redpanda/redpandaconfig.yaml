# The cluster configuration of a three-broker Redpanda that no operator runs.
apiVersion: hawser.dev/v1alpha1
kind: RedpandaConfig
metadata:
  name: events
spec:
  # These ask for no login, so the object must be in the namespace of their Service: streaming.
  adminUrls:
    - http://redpanda-0.redpanda.streaming:9644
    - http://redpanda-1.redpanda.streaming:9644
    - http://redpanda-2.redpanda.streaming:9644
  properties:
    auto_create_topics_enabled: false
    default_topic_replications: 3
    log_retention_ms: 2592000000
    kafka_nodelete_topics: [orders, payments]
