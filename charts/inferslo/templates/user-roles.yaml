{{- if include "inferslo.clusterWide" (dict "root" . "value" .Values.aggregateRoles) -}}
# Whoever has view can already read the ConfigMaps that hold a run's spec and results.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "inferslo.name" . }}-view
  labels: {{- include "inferslo.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns, latencymodels, tuningstudies]
    verbs: [get, list, watch]
---
# Whoever has edit can already create pods and read Secrets. Admin includes edit, and edit includes view.
# Statuses stay the operator's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "inferslo.name" . }}-edit
  labels: {{- include "inferslo.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns, latencymodels, tuningstudies]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
