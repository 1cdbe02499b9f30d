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
          summary: "No worker runs the {{ $labels.lane }} lane. Restart the workers."

      - alert: TideoverLaneFailing
        expr: max by (lane) (avg_over_time(tideover_lane_failing[10m])) > 0.5
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A sweep in the {{ $labels.lane }} lane keeps failing. The workers' log names it."
