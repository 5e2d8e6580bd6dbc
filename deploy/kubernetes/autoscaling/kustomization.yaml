# The base, scraped by the Prometheus Operator and scaled on queue wait. prometheus-adapter must
# have the rule in adapter-values.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, autoscaler.yaml, monitor.yaml]
patches:
  # Or each apply would undo the autoscaler's work.
  - target: {kind: Deployment, name: pixgauge}
    patch: '[{"op": "remove", "path": "/spec/replicas"}]'
