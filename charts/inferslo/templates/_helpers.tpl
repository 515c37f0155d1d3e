{{- define "inferslo.name" -}}
{{- ternary .Release.Name (printf "%s-inferslo" .Release.Name) (contains "inferslo" .Release.Name) -}}
{{- end -}}

{{- define "inferslo.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{- define "inferslo.selector" -}}
app.kubernetes.io/name: inferslo
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/component: operator
{{- end -}}

{{- define "inferslo.labels" -}}
{{ include "inferslo.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- /* Gives the operator `rules` in `namespace`, or in every namespace if that is empty. */}}
{{- define "inferslo.grant" -}}
{{- $role := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := dict "name" .name "labels" (include "inferslo.labels" .root | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "inferslo.name" .root }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end -}}
