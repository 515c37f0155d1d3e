# Which batching limits serve 12 chat requests a second best? It needs the chart's tuning.enabled.
apiVersion: inferslo.dev/v1alpha1
kind: TuningStudy
metadata:
  name: llama
spec:
  deployment: {name: llama}
  current: {maxNumSeqs: 256, maxNumBatchedTokens: 2048}
  candidates:
    maxNumSeqs: [16, 32, 64, 128, 256]
    maxNumBatchedTokens: [512, 1024, 2048, 4096, 8192]
  workload:
    random:
      inputTokens: {mean: 1000, stdDev: 500, min: 10, max: 4000}
      outputTokens: {mean: 100, stdDev: 30, min: 2, max: 300}
  load: {rate: 12, duration: 2m}
  slo: {ttft: 500ms, tpot: 20ms}
