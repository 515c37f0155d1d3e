# Merge this into argocd-cm. Without it, Argo CD passes a run as soon as it is applied.
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd}
data:
  resource.customizations.health.inferslo.dev_BenchmarkRun: &health |
    local status = obj.status or {}
    local health = {status = "Progressing", message = "Waiting for the inferslo operator"}
    if status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    -- An annotation does not change the generation.
    local rerun = (obj.metadata.annotations or {})["inferslo.dev/rerun"]
    if obj.kind == "BenchmarkRun" and status.observedRerun ~= rerun then
      return health
    end
    local meanings = {Ready = "Healthy", Stalled = "Degraded", Reconciling = "Progressing"}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and meanings[condition.type] then
        health = {status = meanings[condition.type], message = condition.message}
      end
    end
    return health
  resource.customizations.health.inferslo.dev_LatencyModel: *health
  resource.customizations.health.inferslo.dev_TuningStudy: *health
