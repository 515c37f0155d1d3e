# Learns from every BenchmarkRun labelled pool=llama, and publishes the ConfigMap llama-latency.
apiVersion: inferslo.dev/v1alpha1
kind: LatencyModel
metadata:
  name: llama
spec:
  sources:
    runs:
      matchLabels: {pool: llama}
