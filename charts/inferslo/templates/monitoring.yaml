{{- $name := include "inferslo.name" . }}
{{- $labels := merge (include "inferslo.labels" . | fromYaml) .Values.monitoring.labels }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "inferslo.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "inferslo.selector" . | nindent 6 }}
  endpoints:
    # The label `namespace` is to stay the run's, and not become the operator's.
    - {port: http, honorLabels: true}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  inferslo.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
