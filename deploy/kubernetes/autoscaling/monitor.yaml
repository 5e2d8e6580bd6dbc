apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: pixgauge
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: pixgauge}
  podMetricsEndpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: pixgauge, key: api-key}
