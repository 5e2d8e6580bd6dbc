apiVersion: apps/v1
kind: Deployment
metadata:
  name: pixgauge
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: pixgauge}
  strategy:
    # A surge would wait for a spare GPU.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pixgauge}
    spec:
      terminationGracePeriodSeconds: 45 # More than --drain-delay and --timeout together.
      automountServiceAccountToken: false
      enableServiceLinks: false # They would fill the environment with PIXGAUGE_ variables.
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: pixgauge}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pixgauge
          image: pixgauge
          ports:
            - {name: http, containerPort: 8080}
          env:
            - name: PIXGAUGE_API_KEY
              valueFrom:
                secretKeyRef: {name: pixgauge, key: api-key}
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: pixgauge, key: valkey-password}
            - {name: PIXGAUGE_STORE, value: "redis://:$(VALKEY_PASSWORD)@pixgauge-valkey:6379"}
            - {name: PIXGAUGE_DRAIN_DELAY, value: "5"}
            - {name: PIXGAUGE_LOG, value: json}
            - name: PIXGAUGE_THREADS
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          resources:
            # Decoding files takes far more time than measuring them, so a GPU wants many cores.
            requests: {cpu: "6", memory: 12Gi}
            limits: {memory: 12Gi, nvidia.com/gpu: 1}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: pixgauge
spec:
  selector: {app.kubernetes.io/name: pixgauge}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pixgauge
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: pixgauge}
