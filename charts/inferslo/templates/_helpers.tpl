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
