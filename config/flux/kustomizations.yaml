# Staging, then its gate, then production. A miss fails the gate, and production stays as it was.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: llama-staging, namespace: flux-system}
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./llama/staging
  interval: 10m
  prune: true
  wait: true
  timeout: 30m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: llama-gate, namespace: flux-system}
spec:
  dependsOn: [{name: llama-staging}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./llama/gate # holds run.yaml
  targetNamespace: staging
  interval: 10m
  prune: true
  wait: true
  timeout: 30m # must outlast the run
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: llama-production, namespace: flux-system}
spec:
  dependsOn: [{name: llama-gate}]
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./llama/production
  interval: 10m
  prune: true
