# The one image of the operator, the load pods and the trainers. `make image` builds it.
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

# Load pods and trainers. They have no CPU limit, since a throttled client measures itself.
jobs:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
