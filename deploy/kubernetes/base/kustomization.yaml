# Needs the Secret "pixgauge", with api-key and valkey-password: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [pixgauge.yaml, valkey.yaml]
images:
  - {name: pixgauge, newName: registry.example.com/pixgauge, newTag: 0.1.0}
