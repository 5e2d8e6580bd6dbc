apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pixgauge-valkey
spec:
  serviceName: pixgauge-valkey
  selector:
    matchLabels: {app.kubernetes.io/name: pixgauge-valkey}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pixgauge-valkey}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: valkey/valkey:8.1-alpine
          # A full store must refuse, and never drop what it has accepted.
          args:
            - valkey-server
            - --requirepass
            - $(VALKEY_PASSWORD)
            - --maxmemory
            - 4gb
            - --maxmemory-policy
            - noeviction
            - --appendonly
            - "yes"
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: {name: pixgauge, key: valkey-password}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
          resources:
            requests: {cpu: 500m, memory: 6Gi}
            limits: {memory: 6Gi}
          volumeMounts:
            - {name: store, mountPath: /data}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 16Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: pixgauge-valkey
spec:
  selector: {app.kubernetes.io/name: pixgauge-valkey}
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pixgauge-valkey
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pixgauge-valkey}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: pixgauge}
