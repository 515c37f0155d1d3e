# What the analysis submits, and the rights to do so.
apiVersion: v1
kind: ConfigMap
metadata: {name: llama-slo}
data:
  run.yaml: |
    apiVersion: inferslo.dev/v1alpha1
    kind: BenchmarkRun
    metadata: {name: llama-canary}
    spec:
      target:
        service: {name: llama-canary} # the Rollout's canaryService
      workload:
        random: {inputTokens: {mean: 500}, outputTokens: {mean: 100}}
      load:
        stages: [{rate: 5, duration: 1m}]
      slo: {ttft: 2s, tpot: 200ms}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: inferslo-submit}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: inferslo-submit}
rules:
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns]
    resourceNames: [llama-canary]
    verbs: [list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: inferslo-submit}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: inferslo-submit}
subjects: [{kind: ServiceAccount, name: inferslo-submit}]
