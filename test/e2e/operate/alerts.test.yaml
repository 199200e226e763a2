# For `promtool test rules`.
rule_files: [../../../charts/hawser/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: drift that stands pages, and drift that passes does not
    interval: 1m
    input_series:
      - series: hawser_resource_condition{type="Drifted",customresource_kind="Queue",namespace="shop",name="orders"}
        values: 1x30
      - series: hawser_resource_condition{type="Drifted",customresource_kind="Queue",namespace="shop",name="brief"}
        values: 1x10 0x20
    alert_rule_test:
      - { alertname: HawserDriftStanding, eval_time: 14m }
      - alertname: HawserDriftStanding
        eval_time: 16m
        exp_alerts:
          - exp_labels:
              { severity: warning, type: Drifted, customresource_kind: Queue, namespace: shop, name: orders }
            exp_annotations:
              summary: Queue shop/orders has differed from its manifest for 15 minutes
              description: Its status.drift names the fields. Change the manifest or the external resource.

  - name: a fight pages, even across replicas; one burst and reported drift do not
    interval: 1m
    input_series:
      - series: hawser_drift_total{provider="rabbitmq",kind="Policy",outcome="corrected",pod="a"}
        values: 0+1x25 25x45
      - series: hawser_drift_total{provider="rabbitmq",kind="Policy",outcome="corrected",pod="b"}
        values: 0x25 0+1x45
      - series: hawser_drift_total{provider="rabbitmq",kind="Queue",outcome="corrected",pod="a"}
        values: 0x20 1000x50
      - series: hawser_drift_total{provider="rabbitmq",kind="Vhost",outcome="reported",pod="a"}
        values: 0+1x70
    alert_rule_test:
      - { alertname: HawserDriftFlapping, eval_time: 25m }
      - alertname: HawserDriftFlapping
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning, provider: rabbitmq, kind: Policy }
            exp_annotations:
              summary: Drift of kind Policy keeps coming back
              description: Something else undoes Hawser's corrections. The DriftCorrected events name the objects and fields.

  - name: a deletion pages after an hour, and a live object never
    interval: 1m
    input_series:
      - series: hawser_resource_deletion_timestamp_seconds{customresource_kind="Kafka",namespace="shop",name="events"}
        values: 0x9 600x70
      - series: hawser_resource_deletion_timestamp_seconds{customresource_kind="Kafka",namespace="shop",name="live"}
        values: 0x80
    alert_rule_test:
      - { alertname: HawserDeletionStuck, eval_time: 69m }
      - alertname: HawserDeletionStuck
        eval_time: 71m
        exp_alerts:
          - exp_labels: { severity: warning, customresource_kind: Kafka, namespace: shop, name: events }
            exp_annotations:
              summary: Kafka shop/events has been terminating for an hour
              description: Its Ready message says what the deletion waits for.

  - name: a held deletion pages after five minutes, and a slow one does not
    interval: 1m
    input_series:
      - series: hawser_resource_deletion_timestamp_seconds{customresource_kind="Queue",namespace="shop",name="orders",reason="DeletionHeld"}
        values: 1x10
      - series: hawser_resource_deletion_timestamp_seconds{customresource_kind="Kafka",namespace="shop",name="events",reason="Deleting"}
        values: 1x10
    alert_rule_test:
      - { alertname: HawserDeletionHeld, eval_time: 4m }
      - alertname: HawserDeletionHeld
        eval_time: 6m
        exp_alerts:
          - exp_labels:
              {
                severity: warning,
                customresource_kind: Queue,
                namespace: shop,
                name: orders,
                reason: DeletionHeld,
              }
            exp_annotations:
              summary: A guard holds the deletion of Queue shop/orders
              description: It may have been deleted by accident. Its Ready message says what would be lost, and how to go on or back.

  - name: what stays undeclared is an alert, also when its audit moves to another replica
    interval: 1m
    input_series:
      - series: hawser_undeclared_resources{provider="rabbitmq", kind="User", pod="a"}
        values: 1x3 stale
      - series: hawser_undeclared_resources{provider="rabbitmq", kind="User", pod="b"}
        values: _x3 1x10
      - series: hawser_undeclared_resources{provider="rabbitmq", kind="Queue", pod="b"}
        values: 0 4 0x10
    alert_rule_test:
      - { alertname: HawserUndeclaredResources, eval_time: 4m }
      - alertname: HawserUndeclaredResources
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, provider: rabbitmq, kind: User }
            exp_annotations:
              summary: An audit has found a User that no object declares
              description: The status of each RabbitmqAudit names them. Declare them, remove them, or add them to its spec.ignore.

  - name: one busy replica is enough, and silence pages
    interval: 1m
    input_series:
      - &object
        series: hawser_resource_deletion_timestamp_seconds{name="never-checked"}
        values: 0x40
      - series: hawser_last_hook_timestamp_seconds{pod="idle"}
        values: 0x40
      - series: hawser_last_hook_timestamp_seconds{pod="busy"}
        values: 0+60x20 1200x20
    alert_rule_test:
      - { alertname: HawserNoHookCalls, eval_time: 29m }
      - &silence
        alertname: HawserNoHookCalls
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Hawser has objects to check, and its hook calls have stopped
              description: Hawser or Metacontroller is down, or they cannot reach each other. Run hawser doctor.

  - name: a Hawser that cannot be scraped pages
    interval: 1m
    input_series: [*object]
    alert_rule_test: [*silence]

  - name: a cluster with no objects does not
    interval: 1m
    input_series:
      - series: hawser_last_hook_timestamp_seconds
        values: 0x40
    alert_rule_test:
      - { alertname: HawserNoHookCalls, eval_time: 31m }
