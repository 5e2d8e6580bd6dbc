# Helm values for prometheus-adapter: a pod's mean queue wait over two minutes, and 0 when idle.
rules:
  custom:
    - seriesQuery: pixgauge_stage_duration_seconds_count{stage="queue",namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {as: pixgauge_wait_seconds}
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(pixgauge_stage_duration_seconds_sum{stage="queue",<<.LabelMatchers>>}[2m]))
        / clamp_min(sum by (<<.GroupBy>>) (rate(pixgauge_stage_duration_seconds_count{stage="queue",<<.LabelMatchers>>}[2m])), 0.001)
