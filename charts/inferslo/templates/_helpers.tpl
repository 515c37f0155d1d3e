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

{{- /* Not empty if `value` is true, or unset with no `namespaces`. Whoever installs with those may have no cluster-wide right. */}}
{{- define "inferslo.clusterWide" -}}
{{- if ternary .value (empty .root.Values.namespaces) (kindIs "bool" .value) }}true{{ end -}}
{{- end -}}

{{- /* CEL that gives " PATH" for each field of the object `it` that `fields` lacks, at any depth. */}}
{{- define "inferslo.unknownFields" -}}
(type(it) != map ? '' :
  it.map(key, key in {{ keys .fields | sortAlpha | toJson }} || it[key] == null ? '' : ' {{ .path }}.' + key).join('')
  {{- include "inferslo.unknownFieldsWithin" . | indent 2 | trimAll " " }})
{{- end -}}

{{- /* The terms to add for the objects and lists among `fields`. */}}
{{- define "inferslo.unknownFieldsWithin" -}}
{{- range $name, $inner := .fields }}
{{- if kindIs "map" $inner }}
+ (has(it.{{ $name }}) ? [it.{{ $name }}] : [])
  .map(it, {{ include "inferslo.unknownFields" (dict "path" (print $.path "." $name) "fields" $inner) | indent 2 | trim }}).join('')
{{- else if kindIs "slice" $inner }}
+ (has(it.{{ $name }}) && type(it.{{ $name }}) == list ? it.{{ $name }} : [])
  .map(it, {{ include "inferslo.unknownFields" (dict "path" (print $.path "." $name "[]") "fields" (first $inner)) | indent 2 | trim }}).join('')
{{- end }}
{{- end }}
{{- end -}}
