apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "inferslo.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "inferslo.name" . }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
rules:
  # It reads specs, and writes statuses.
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns, latencymodels]
    verbs: [get, list, watch]
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns/status, latencymodels/status]
    verbs: [update]
  # A calibration is made of runs.
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns]
    verbs: [create, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]

  # Finding a target.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [inference.networking.k8s.io, inference.networking.x-k8s.io]
    resources: [inferencepools]
    verbs: [get]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [httproutes]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [get]

  # Running load pods and trainers. Their Roles grant only verbs that it holds, so it needs no escalate or bind.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [create]

  # Predictors. It writes only those that it made.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [services]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "inferslo.name" . }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "inferslo.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "inferslo.name" . }}
    namespace: {{ .Release.Namespace }}
