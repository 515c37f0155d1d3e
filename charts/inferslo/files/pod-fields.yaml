# The fields of Kubernetes's own types in spec.pod, for the admission policy. A list shows the fields of its items.
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: any
        preference: &nodeTerm
          matchExpressions: &requirements [{key: any, operator: any, values: any}]
          matchFields: *requirements
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [*nodeTerm]
  podAffinity: &podAffinity
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: any
        podAffinityTerm: &podTerm
          labelSelector: &selector {matchExpressions: *requirements, matchLabels: any}
          matchLabelKeys: any
          mismatchLabelKeys: any
          namespaceSelector: *selector
          namespaces: any
          topologyKey: any
    requiredDuringSchedulingIgnoredDuringExecution: [*podTerm]
  podAntiAffinity: *podAffinity
imagePullSecrets: [{name: any}]
resources: {claims: [{name: any, request: any}], limits: any, requests: any}
tolerations: [{effect: any, key: any, operator: any, tolerationSeconds: any, value: any}]
