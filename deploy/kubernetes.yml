# Two replicas on PostgreSQL, under mutual TLS: see docs/operations.md#kubernetes.
#
# A kubelet sends no client certificate, and its gRPC probe has no TLS, so the probes use the admin pages.
# The startup probe leaves time for a migration. A pod is told to stop while the Service may still send it
# connections, so the pre-stop delay keeps it serving. That needs Kubernetes 1.30, since the image has no shell.
apiVersion: apps/v1
kind: Deployment
metadata: {name: gramian}
spec:
  replicas: 2
  selector: {matchLabels: {app: gramian}}
  template:
    metadata: {labels: {app: gramian}}
    spec:
      enableServiceLinks: false  # a Service's GRAMIAN_* variables could be taken for flags
      terminationGracePeriodSeconds: 30  # more than the pre-stop delay and --stop-timeout together
      securityContext: {runAsNonRoot: true, runAsUser: 65532}
      containers:
        - name: gramian
          image: gramian  # as you built and pushed it
          args: [serve, "--admin-listen=:9090", --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key, --client-ca=/clients/ca.crt]
          env:
            - name: GRAMIAN_STORE
              valueFrom: {secretKeyRef: {name: gramian-store, key: url}}  # postgres://…
          ports: [{name: grpc, containerPort: 50051}, {name: admin, containerPort: 9090}]
          resources: {limits: {memory: 1Gi}}
          lifecycle: {preStop: {sleep: {seconds: 10}}}
          startupProbe: {httpGet: {path: /livez, port: admin, scheme: HTTPS}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /livez, port: admin, scheme: HTTPS}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: admin, scheme: HTTPS}, timeoutSeconds: 5, periodSeconds: 5}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: clients, mountPath: /clients, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: gramian-tls}}
        - {name: clients, configMap: {name: gramian-client-ca}}  # ca.crt, of an authority for Gramian's clients alone
---
apiVersion: v1
kind: Service
metadata: {name: gramian}
spec:
  selector: {app: gramian}
  ports: [{name: grpc, port: 50051, targetPort: grpc}]
