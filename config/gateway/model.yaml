# A model of the pool llama, and a server that gives its predictions to the gateway.
apiVersion: inferslo.dev/v1alpha1
kind: LatencyModel
metadata: {name: llama}
spec:
  target:
    inferencePool: {name: llama}
  sources:
    calibration: {budget: 10m}
    endpointPicker: {streamingMode: true, retrainAfter: 10m}
  objective: Median
  predictor: {replicas: 2}
