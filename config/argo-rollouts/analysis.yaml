# A canary step `analysis: {templates: [{templateName: llama-slo}]}` promotes only what meets the SLO.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: llama-slo}
spec:
  metrics:
    - name: slo
      provider:
        job:
          spec:
            backoffLimit: 0 # a miss is not to be tried until it passes
            template:
              spec:
                restartPolicy: Never
                serviceAccountName: inferslo-submit
                securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
                containers:
                  - name: submit
                    image: inferslo:0.1.0 # the operator's image
                    args: [submit, -f, /manifests/run.yaml, --timeout, 30m]
                    volumeMounts: [{name: manifests, mountPath: /manifests}]
                    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                volumes: [{name: manifests, configMap: {name: llama-slo}}]
