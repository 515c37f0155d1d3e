apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "inferslo.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
{{- $name := include "inferslo.name" . }}
{{- $work := .Files.Get "files/rules.yaml" | fromYamlArray }}
{{- if .Values.tuning.enabled }}
{{- $work = concat $work (.Files.Get "files/tuning-rules.yaml" | fromYamlArray) }}
{{- end }}
{{- range .Values.namespaces | default (list "") }}
{{ include "inferslo.grant" (dict "root" $ "name" $name "namespace" . "rules" $work) }}
{{- end }}

{{- $gateways := .Files.Get "files/gateway-rules.yaml" | fromYamlArray }}
{{- range .Values.gatewayNamespaces }}
{{ include "inferslo.grant" (dict "root" $ "name" (print $name "-gateways") "namespace" . "rules" $gateways) }}
{{- end }}

{{- /* A right to create cannot be limited to a name. */}}
{{- $create := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "create") }}
{{- $hold := merge (dict "resourceNames" (list $name) "verbs" (list "get" "patch")) $create }}
{{ include "inferslo.grant" (dict "root" . "name" (print $name "-lease") "namespace" .Release.Namespace "rules" (list $create $hold)) }}
