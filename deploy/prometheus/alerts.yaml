# For targets with job="pixgauge". Scraping /metrics needs the API key as a bearer token.
groups:
  - name: pixgauge
    rules:
      - alert: PixgaugeDown
        expr: up{job="pixgauge"} == 0 or absent(up{job="pixgauge"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A daemon does not answer, or there is none. One whose GPU has failed exits and logs why.

      - alert: PixgaugeBackendFailing
        # A series appears with its first count, which increase() alone would miss.
        expr: >-
          increase(pixgauge_requests_total{code="500"}[10m]) > 0
          or (pixgauge_requests_total{code="500"} unless pixgauge_requests_total offset 10m)
        labels: {severity: critical}
        annotations:
          summary: Requests failed in the backend. Look at the log and at nvidia-smi.

      - alert: PixgaugeRefusingWork
        expr: >-
          sum by (job) (rate(pixgauge_requests_total{code=~"503|504"}[5m]))
          / sum by (job) (rate(pixgauge_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of requests are refused or time out. Add replicas, or check the store.

      - alert: PixgaugeQueueSlow
        expr: >-
          histogram_quantile(0.99, sum by (instance, le)
          (rate(pixgauge_stage_duration_seconds_bucket{stage="queue"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in a hundred waits for over a second. Add replicas.

      - alert: PixgaugeMemoryShort
        expr: >-
          min_over_time(pixgauge_memory_bytes{pool="host"}[10m]) / pixgauge_memory_limit_bytes > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The memory budget is nearly used up. Raise --memory, or add replicas.

      - alert: PixgaugeStoreFull
        expr: sum by (job) (rate(pixgauge_requests_total{code="507"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The store refuses images or jobs. Give it more memory, or shorten their ttl.
