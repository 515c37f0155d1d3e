# Put this among the application's manifests. Each sync makes it anew once the servers are healthy, and fails with it.
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata:
  name: llama-post-sync
  annotations:
    argocd.argoproj.io/hook: PostSync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  target:
    inferencePool: {name: llama}
  workload:
    random: {inputTokens: {mean: 500}, outputTokens: {mean: 100}}
  load:
    stages: [{rate: 5, duration: 1m}]
  slo: {ttft: 2s, tpot: 200ms}
