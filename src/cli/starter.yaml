# Try it with no server:   inferslo run -f run.yaml --sim
# Against your own:        inferslo run -f run.yaml --url http://localhost:8000
# On a cluster:            inferslo submit -f run.yaml
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: chat-slo}
spec:
  target:
    inferencePool: {name: llama} # or service: {name: vllm}, or url: http://vllm:8000
  workload:
    random:
      inputTokens: {mean: 500, stdDev: 150}
      outputTokens: {mean: 50, stdDev: 15}
  load:
    stages: # a minute or more each gives steadier figures
      - {rate: 5, requests: 30}
      - {rate: 15, requests: 90}
  slo: {ttft: 2s, tpot: 200ms, attainmentPercent: 95}
