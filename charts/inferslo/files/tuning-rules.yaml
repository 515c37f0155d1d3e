# What it may also do with tuning.enabled.

# Copies of a model server.
- apiGroups: [""]
  resources: [pods]
  verbs: [create, delete]
# Seeing that nothing selects one.
- apiGroups: [""]
  resources: [services]
  verbs: [list]
- apiGroups: [inference.networking.k8s.io, inference.networking.x-k8s.io]
  resources: [inferencepools]
  verbs: [list]
