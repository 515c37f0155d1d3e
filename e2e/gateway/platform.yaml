# What a user has before the guide begins: model servers, and a Gateway. The router's chart adds the pool and its route.
apiVersion: apps/v1
kind: Deployment
metadata: {name: inferslo-sim}
spec:
  replicas: 2
  selector:
    matchLabels: {server: inferslo-sim}
  template:
    metadata:
      labels: {app: llama, server: inferslo-sim}
    spec:
      containers:
        - name: server
          image: localhost/inferslo:dev
          args: [sim, --listen=0.0.0.0:8000, --model=llama, --step-us=25000, --prefill-us=100, --max-num-seqs=4]
          readinessProbe: {httpGet: {path: /health, port: 8000}, periodSeconds: 1, timeoutSeconds: 5}
          resources: {requests: {cpu: 200m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference-sim}
spec:
  selector:
    matchLabels: {server: inference-sim}
  template:
    metadata:
      labels: {app: llama, server: inference-sim}
    spec:
      containers:
        - name: server
          image: localhost/inference-sim:dev
          args:
            - --model=llama
            - --force-dummy-tokenizer
            - --max-model-len=16384
            - --max-num-seqs=4
            - --latency-calculator=per-token
            - --prefill-overhead=25ms
            - --prefill-time-per-token=100us
            - --inter-token-latency=25ms
          readinessProbe: {httpGet: {path: /health, port: 8000}, periodSeconds: 1, timeoutSeconds: 5}
          resources: {requests: {cpu: 200m}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inference-gateway}
spec:
  gatewayClassName: envoy
  listeners: [{name: http, port: 8080, protocol: HTTP}]
