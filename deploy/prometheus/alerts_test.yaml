# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: A busy daemon in good health raises nothing, whatever its clients get wrong.
    interval: 1m
    input_series:
      - {series: 'up{job="pixgauge",instance="a"}', values: 1x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="200"}', values: 0+1000x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="422"}', values: 0+1000x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="503"}', values: 0+1x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="500"}', values: 1x30}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="1"}', values: 0+999x30}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="5"}', values: 0+1000x30}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="+Inf"}', values: 0+1000x30}
      - {series: 'pixgauge_memory_bytes{pool="host"}', values: 50x30}
      - {series: 'pixgauge_memory_limit_bytes{pool="host"}', values: 100x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: Each fault raises its alert, and the first failure is enough.
    interval: 1m
    input_series:
      - {series: 'up{job="pixgauge",instance="a"}', values: 1x20 0x10}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="200"}', values: 0+1000x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="503"}', values: 0+100x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="507"}', values: 0+1x30}
      - {series: 'pixgauge_requests_total{job="pixgauge",code="500"}', values: _x28 1 1 1}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="1"}', values: 0+900x30}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="5"}', values: 0+1000x30}
      - {series: 'pixgauge_stage_duration_seconds_bucket{stage="queue",le="+Inf"}', values: 0+1000x30}
      - {series: 'pixgauge_memory_bytes{pool="host"}', values: 95x30}
      - {series: 'pixgauge_memory_limit_bytes{pool="host"}', values: 100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="PixgaugeDown"}', value: 1}
          - {labels: '{alertname="PixgaugeBackendFailing"}', value: 1}
          - {labels: '{alertname="PixgaugeRefusingWork"}', value: 1}
          - {labels: '{alertname="PixgaugeQueueSlow"}', value: 1}
          - {labels: '{alertname="PixgaugeMemoryShort"}', value: 1}
          - {labels: '{alertname="PixgaugeStoreFull"}', value: 1}
