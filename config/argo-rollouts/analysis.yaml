# Runs run.yaml against the canary, and fails unless it passes. rollout.yaml shows the step that uses it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: llama-slo}
spec:
  args: [{name: canary-hash}]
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
                    args:
                      - submit
                      - --filename=/manifests/run.yaml
                      - --timeout=30m
                      # Until a new pod is available, the canary's Service leads to the stable pods.
                      - --expect-label=rollouts-pod-template-hash={{args.canary-hash}}
                    volumeMounts: [{name: manifests, mountPath: /manifests}]
                    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
                volumes: [{name: manifests, configMap: {name: llama-slo}}]
