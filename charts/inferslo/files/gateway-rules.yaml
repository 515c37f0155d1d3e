# What the operator may do in gatewayNamespaces.

# Finding a listener.
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, listenersets]
  verbs: [get]
- apiGroups: [gateway.networking.x-k8s.io]
  resources: [xlistenersets]
  verbs: [get]
# Seeing a route that outranks a pool's.
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [list]
