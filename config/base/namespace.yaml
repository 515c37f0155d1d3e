apiVersion: v1
kind: Namespace
metadata:
  name: inferslo
  labels: {pod-security.kubernetes.io/enforce: restricted}
