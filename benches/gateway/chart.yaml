# The plugins that llm-d-router's chart uses beside its own predictor, told that replies are streamed.
apiVersion: llm-d.ai/v1alpha1
kind: EndpointPickerConfig
plugins:
  - {type: predicted-latency-producer, parameters: {streamingMode: true}}
  - name: strict
    type: prefix-cache-affinity-filter
    parameters: {affinityThreshold: 0.99, ttftSource: latencyPredictor, maxTTFTPenaltyMs: 5000}
  - name: loose
    type: prefix-cache-affinity-filter
    parameters: {affinityThreshold: 0.80, ttftSource: latencyPredictor, maxTTFTPenaltyMs: 5000}
  - type: slo-headroom-tier-filter
  - type: latency-scorer
  - type: weighted-random-picker
  - type: latency-slo-admitter
schedulingProfiles:
  - name: default
    plugins:
      - pluginRef: predicted-latency-producer
      - pluginRef: strict
      - pluginRef: slo-headroom-tier-filter
      - pluginRef: loose
      - pluginRef: latency-scorer
      - pluginRef: weighted-random-picker
