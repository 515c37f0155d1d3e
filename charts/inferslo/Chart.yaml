apiVersion: v2
name: inferslo
description: Checks LLM servers against their SLOs, and learns their latency
type: application
version: 0.1.0
appVersion: 0.1.0
