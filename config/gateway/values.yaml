# Values for llm-d-router's chart, 0.10. They make the picker route by the LatencyModel llama in the namespace default.
router:
  latencyPredictor:
    enabled: false # true would add llm-d's own predictor
  epp:
    env:
      - {name: PREDICTION_SERVER_URL, value: "http://llama-predictor.default.svc:8001"}
      - {name: TRAINING_SERVER_URL, value: "http://llama-predictor.default.svc:8001"}
    pluginsConfigFile: latency.yaml # without this, the file below is never read
    pluginsCustomConfig:
      latency.yaml: |
        apiVersion: llm-d.ai/v1alpha1
        kind: EndpointPickerConfig
        plugins:
          - type: predicted-latency-producer
            parameters: {streamingMode: true}
          # Keep a prompt on a pod that has half of it cached, unless another would answer 2 s sooner.
          - type: prefix-cache-affinity-filter
            parameters: {affinityThreshold: 0.5, ttftSource: latencyPredictor, maxTTFTPenaltyMs: 2000}
          # Of the pods that are left, take the fastest.
          - type: latency-scorer
            parameters: {headroomSelectionStrategy: most}
          - type: max-score-picker
        schedulingProfiles:
          - name: default
            plugins:
              - pluginRef: predicted-latency-producer
              - pluginRef: prefix-cache-affinity-filter
              - pluginRef: latency-scorer
              - pluginRef: max-score-picker
