# Traffic to plan for. `inferslo forecast` and `inferslo plan` simulate it, and send nothing.
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: chat}
spec:
  target: {service: {name: llama}}
  workload:
    random:
      inputTokens: {mean: 1000, stdDev: 300}
      outputTokens: {mean: 80, stdDev: 25}
  load:
    stages: [{rate: 40, duration: 1m}]
  slo: {ttft: 500ms, tpot: 25ms}
