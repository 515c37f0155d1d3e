# The one image of the operator and of the pods that it makes. `make image` builds it.
image:
  repository: inferslo
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The operator's own pod.
imagePullSecrets: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}

# Load pods, trainers and predictors. They have no CPU limit, since a throttled client measures itself.
jobs:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
