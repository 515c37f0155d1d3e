# The one image of the operator and of the pods that it makes. `make image` builds it.
image:
  repository: inferslo
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The namespaces that it works in. Empty: all. With a list, it has no right outside them.
namespaces: []
# With `namespaces`, the others whose Gateways and routes it may read.
gatewayNamespaces: []

# Of the operator and of the pods that it makes: json or text.
logFormat: json

# The operator's own pods. One works at a time, and the others stand by.
replicas: 1
imagePullSecrets: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}

# Load pods, trainers and predictors. A resource's `spec.pod` can replace each of these.
jobs:
  # They have no CPU limit, since a throttled client measures itself.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  # A Secret that is named here or in `env` must be in each namespace that has runs or models.
  imagePullSecrets: []
  nodeSelector: {}
  tolerations: []
  # As in a container, such as HTTPS_PROXY for downloads and uploads.
  env: []
  # Certificates in PEM, which they trust beside the image's.
  ca: ""

# These two make cluster-wide objects. Default: true, or with `namespaces` false.
# Adds the resources to Kubernetes's roles view, edit and admin.
aggregateRoles: null
# Has the API server refuse a misspelt field in `spec.pod`.
admissionPolicy: null

# TuningStudies start copies of model servers, and so take GPUs.
tuning:
  enabled: false

monitoring:
  # A ServiceMonitor and a PrometheusRule, which need the Prometheus Operator.
  serviceMonitor: false
  alerts: false
  # Those by which your Prometheus selects the two.
  labels: {}
  # A ConfigMap with the label that Grafana's sidecar looks for.
  dashboard: false

# Allows our pods the traffic that they need, and no other.
networkPolicy:
  enabled: false
  # Where runs and models are. Default: `namespaces`.
  namespaces: []
  # An egress rule that reaches the API server.
  apiServer:
    ports: [{port: 443}, {port: 6443}]
  # The egress rules of load pods and trainers, for targets, downloads and buckets. The default allows all.
  jobEgress: [{}]
  # The peers that may scrape the operator, and that may call a predictor.
  metricsFrom: [{namespaceSelector: {}}]
  predictorsFrom: [{podSelector: {}}]
