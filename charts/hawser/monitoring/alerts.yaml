groups:
  - name: hawser
    rules:
      - alert: HawserDriftStanding
        expr: hawser_resource_condition{type="Drifted"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.customresource_kind }} {{ $labels.namespace }}/{{ $labels.name }} has differed from its manifest for 15 minutes"
          description: Its status.drift names the fields. Change the manifest or the external resource.

      # By ten-minute windows, so that one burst, such as a rebuilt broker, is not taken for a fight.
      - alert: HawserDriftFlapping
        expr: |
          count_over_time(
            (sum by (provider, kind) (increase(hawser_drift_total{outcome="corrected"}[10m])) > 0)[1h:10m]
          ) >= 4
        labels:
          severity: warning
        annotations:
          summary: "Drift of kind {{ $labels.kind }} keeps coming back"
          description: Something else undoes Hawser's corrections. The DriftCorrected events name the objects and fields.

      # Long enough for a new object to end the finding.
      - alert: HawserUndeclaredResources
        expr: max by (provider, kind) (hawser_undeclared_resources) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "An audit has found a {{ $labels.kind }} that no object declares"
          description: The status of each RabbitmqAudit names them. Declare them, remove them, or add them to its spec.ignore.

      - alert: HawserDeletionHeld
        expr: hawser_resource_deletion_timestamp_seconds{reason="DeletionHeld"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A guard holds the deletion of {{ $labels.customresource_kind }} {{ $labels.namespace }}/{{ $labels.name }}"
          description: It may have been deleted by accident. Its Ready message says what would be lost, and how to go on or back.

      - alert: HawserDeletionStuck
        expr: time() - (hawser_resource_deletion_timestamp_seconds > 0) > 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.customresource_kind }} {{ $labels.namespace }}/{{ $labels.name }} has been terminating for an hour"
          description: Its Ready message says what the deletion waits for.

      # Ready stays true when nothing checks it, so this is the alert that guards the others.
      # It counts a series that every object has, as one that was never checked has no conditions.
      - alert: HawserNoHookCalls
        expr: |
          count(hawser_resource_deletion_timestamp_seconds)
            unless (time() - max(hawser_last_hook_timestamp_seconds) < 300)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Hawser has objects to check, and its hook calls have stopped
          description: Hawser or Metacontroller is down, or they cannot reach each other. Run hawser doctor.
