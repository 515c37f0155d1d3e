# Two simulated servers, and a pool that selects them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llama
spec:
  replicas: 2
  selector:
    matchLabels: {app: llama}
  template:
    metadata:
      labels: {app: llama}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: localhost/inferslo:dev
          args: [sim, --listen, "0.0.0.0:8000"]
          # With no request, a server gets only the CPU that the load and training pods leave.
          resources: {requests: {cpu: 50m}}
          readinessProbe:
            httpGet: {path: /health, port: 8000}
            periodSeconds: 1
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: inference.networking.k8s.io/v1
kind: InferencePool
metadata:
  name: llama
spec:
  selector:
    matchLabels: {app: llama}
  targetPorts: [{number: 8000}]
