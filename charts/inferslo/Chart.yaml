apiVersion: v2
name: inferslo
description: Checks LLM servers against their SLOs, and learns their latency
type: application
version: 0.1.0
appVersion: 0.1.0
# The -0 admits versions with a vendor's suffix, such as v1.30.4-eks-a737599.
kubeVersion: ">=1.30.0-0"
