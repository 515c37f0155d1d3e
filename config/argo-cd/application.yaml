# An Application whose manifests include post-sync.yaml.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: llama, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example.com/fleet.git", targetRevision: main, path: llama/app}
  destination: {server: "https://kubernetes.default.svc", namespace: llama}
  syncPolicy:
    automated: {prune: true}
    # By default a failed sync is tried five more times. Each try would delete the miss, and measure again.
    retry: {limit: 0}
