# Does the pool keep a chat workload's first token under a second, at 10 and at 25 requests a second?
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata:
  name: chat-slo
  labels: {pool: llama}
spec:
  target:
    inferencePool: {name: llama, route: Pods}
    protocol: OpenAIChat
  workload:
    sharedPrefix:
      groups: 40
      prefixTokens: {mean: 1500, stdDev: 500, min: 200, max: 3000}
      questionTokens: {mean: 100, stdDev: 30, min: 10, max: 300}
      outputTokens: {mean: 30, stdDev: 10, min: 2, max: 64}
  load:
    workers: 2
    stages:
      - {rate: 10, duration: 10s}
      - {rate: 25, duration: 10s}
  slo: {ttft: 1s, tpot: 100ms, attainmentPercent: 95}
