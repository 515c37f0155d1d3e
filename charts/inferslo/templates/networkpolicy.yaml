{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $policy := . }}
{{- $name := include "inferslo.name" $ }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "inferslo.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "inferslo.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would admit everybody. */}}
  {{- with .metricsFrom }}
  ingress: [{from: {{ toJson . }}, ports: [{port: http}]}]
  {{- end }}
  egress: [{{ toJson .apiServer }}]
{{- range .namespaces | default $.Values.namespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-jobs
  namespace: {{ quote . }}
  labels: {{- include "inferslo.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: inferslo}
    matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [worker, trainer]}]
  policyTypes: [Ingress, Egress]
  egress:
    - {{ toJson $policy.apiServer }}
    {{- /* A policy sees the port of the DNS pods, which on OpenShift is 5353. */}}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- range $policy.jobEgress }}
    - {{ toJson . }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-predictors
  namespace: {{ quote . }}
  labels: {{- include "inferslo.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: inferslo, app.kubernetes.io/component: predictor}
  policyTypes: [Ingress, Egress]
  {{- with $policy.predictorsFrom }}
  ingress: [{from: {{ toJson . }}}]
  {{- end }}
  egress: [{{ toJson $policy.apiServer }}]
{{- end }}
{{- end }}
{{- end }}
