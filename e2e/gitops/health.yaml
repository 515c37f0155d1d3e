# A small resource of each kind, with one fault that the check then mends.
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: sample, labels: {kind: benchmarkrun}}
spec:
  target: {inferencePool: {name: llama, route: Pods}}
  workload:
    random: {inputTokens: {mean: 100, stdDev: 30}, outputTokens: {mean: 10}}
  load: {maxSendLag: 1m, stages: [{rate: 20, requests: 200}]}
  slo: {ttft: 1us}
---
apiVersion: inferslo.dev/v1alpha1
kind: LatencyModel
metadata: {name: sample, labels: {kind: latencymodel}}
spec:
  sources: {runs: {matchLabels: {kind: benchmarkrun}}}
  gate: {minSamples: 100}
  publish: {configMap: taken}
---
apiVersion: inferslo.dev/v1alpha1
kind: TuningStudy
metadata: {name: sample, labels: {kind: tuningstudy}}
spec:
  deployment: {name: llama}
  current: {maxNumBatchedTokens: 2048}
  candidates: {maxNumSeqs: [128, 256], maxNumBatchedTokens: [2048]}
  maxTrials: 2
  workload:
    random: {inputTokens: {mean: 100}, outputTokens: {mean: 10}}
  load: {rate: 10, duration: 5s, maxSendLag: 1m}
  slo: {ttft: 1m, tpot: 1s}
