apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "inferslo.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "inferslo.labels" . | nindent 4 }}
spec:
  # All state is in the API server, so a new leader carries on where the old one stopped.
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "inferslo.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "inferslo.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "inferslo.name" . }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ include "inferslo.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --image={{ include "inferslo.image" . }} # overlays count on its place
            - --listen=:8080
            - --lease={{ include "inferslo.name" . }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.tuning.enabled }}
            - --tuning
            {{- end }}
            - --log-format={{ .Values.logFormat }}
            - --pod-log-format={{ .Values.logFormat }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            - {{ printf "--pod-resources=%s" (toJson (.Values.jobs.resources | default dict)) | quote }}
            {{- $defaults := dict }}
            {{- range $name, $value := omit .Values.jobs "resources" }}
            {{- if $value }}{{ $_ := set $defaults $name $value }}{{ end }}
            {{- end }}
            {{- with $defaults }}
            {{- /* A $(NAME) in a variable is for its own pod to expand. */}}
            - {{ printf "--pod-defaults=%s" (toJson . | replace "$" "$$") | quote }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
