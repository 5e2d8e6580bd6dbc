apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: pixgauge
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: pixgauge}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Pods
      pods:
        metric: {name: pixgauge_wait_seconds}
        target: {type: AverageValue, averageValue: 50m}
  # Waiting time is far from proportional to load, so move by one pod and look again.
  behavior:
    scaleUp:
      policies: [{type: Pods, value: 1, periodSeconds: 60}]
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
