# Gives a new release a quarter of the pods, and the rest only if it meets the SLO.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: llama}
spec:
  replicas: 4
  selector:
    matchLabels: {app: llama}
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: llama, scaleDown: onsuccess} # or a template of its own
  strategy:
    canary:
      canaryService: llama-canary
      steps:
        - setWeight: 25
        - analysis:
            templates: [{templateName: llama-slo}]
            args: [{name: canary-hash, valueFrom: {podTemplateHashValue: Latest}}]
---
apiVersion: v1
kind: Service
metadata: {name: llama-canary}
spec:
  selector: {app: llama} # Rollouts adds the hash of a template
  ports: [{port: 8000}]
