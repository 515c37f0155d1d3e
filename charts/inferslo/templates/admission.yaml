{{- if include "inferslo.clusterWide" (dict "root" . "value" .Values.admissionPolicy) }}
{{- $name := print (include "inferslo.name" .) "-pod-fields" }}
{{- $fields := .Files.Get "files/pod-fields.yaml" | fromYaml -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [inferslo.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [benchmarkruns, latencymodels, tuningstudies]
    # The runs of a calibration or a study copy the spec.pod of a resource that is already stored.
    objectSelector:
      matchExpressions: [{key: inferslo.dev/owner-uid, operator: DoesNotExist}]
    {{- with .Values.namespaces }}
    namespaceSelector:
      matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}]
    {{- end }}
  variables:
    # The paths of the unknown fields, in the new object and in the stored one.
    - name: unknown
      expression: |-
        [dyn(object), dyn(oldObject)]
        .map(it, it != null && has(it.spec) && has(it.spec.pod) ? it.spec.pod : {})
        .map(it, (''
          {{- include "inferslo.unknownFieldsWithin" (dict "path" "spec.pod" "fields" $fields) | trim | nindent 10 }}
        ).split(' '))
    # One that is stored may stay, or a GitOps tool could no longer update its resource.
    - name: added
      expression: variables.unknown[0].filter(path, !(path in variables.unknown[1]))
  validations:
    - expression: size(variables.added) == 0
      messageExpression: "variables.added.map(path, path + ': unknown field').join('; ')"
      message: spec.pod has an unknown field
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
