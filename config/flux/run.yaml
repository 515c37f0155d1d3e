apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: llama-gate}
spec:
  # Change one of these two in the commit that changes the server. The last verdict then cannot answer for it.
  revision: v42
  target:
    expectImage: vllm/vllm-openai:v0.32.0
    inferencePool: {name: llama}
  workload:
    random: {inputTokens: {mean: 500}, outputTokens: {mean: 100}}
  load:
    stages: [{rate: 5, duration: 1m}]
  slo: {ttft: 2s, tpot: 200ms}
