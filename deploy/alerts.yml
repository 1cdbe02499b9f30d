# Prometheus alert rules, for a scrape job named "tideover". docs/operations.md has the job.
groups:
  - name: tideover
    rules:
      - alert: TideoverDown
        expr: up{job="tideover"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} or its database does not answer, so the gate does not."

      - alert: TideoverLaneSilent
        expr: time() - max by (lane) (tideover_lane_heartbeat_timestamp_seconds) > 300
        labels: {severity: page}
        annotations:
          summary: "No worker takes tasks from the {{ $labels.lane }} queue. Restart the workers."

      - alert: TideoverLaneFailing
        expr: max by (lane) (avg_over_time(tideover_lane_failing[10m])) > 0.5
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A task on the {{ $labels.lane }} queue keeps failing. The console lists its failures."

      - alert: TideoverUrgentCase
        expr: max(tideover_urgent_cases) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "An urgent case, such as a double payment, is open. See the console's queue."

      - alert: TideoverPaidNotGranted
        expr: max(tideover_bills{figure="paid_not_granted"}) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "A customer has paid and has not been given what they bought."

      - alert: TideoverCollectionPaused
        expr: max(tideover_collection_pauses) > 0
        for: 12h
        labels: {severity: ticket}
        annotations:
          summary: "Automatic charges have been paused for half a day. Renewals will be postponed."

      - alert: TideoverFirstChargesFailing
        expr: |
          max(tideover_bills{figure="first_charge_success"})
            / (max(tideover_eligible_bills{figure="first_charge_success"}) > 100) < 0.7
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Under 70% of first charges succeed. The dashboard breaks the failures down."
