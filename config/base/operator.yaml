---
# Source: inferslo/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: inferslo
  namespace: inferslo
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
---
# Source: inferslo/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/version: 0.1.0
  name: inferslo
rules:
  - apiGroups:
    - inferslo.dev
    resources:
    - benchmarkruns
    - latencymodels
    - tuningstudies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - inferslo.dev
    resources:
    - benchmarkruns/status
    - latencymodels/status
    - tuningstudies/status
    verbs:
    - update
  - apiGroups:
    - inferslo.dev
    resources:
    - benchmarkruns
    verbs:
    - create
    - delete
  - apiGroups:
    - events.k8s.io
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - list
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - get
  - apiGroups:
    - apps
    resources:
    - deployments
    - replicasets
    - statefulsets
    verbs:
    - get
  - apiGroups:
    - inference.networking.k8s.io
    - inference.networking.x-k8s.io
    resources:
    - inferencepools
    verbs:
    - get
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - httproutes
    verbs:
    - list
  - apiGroups:
    - gateway.networking.k8s.io
    resources:
    - gateways
    - listenersets
    verbs:
    - get
  - apiGroups:
    - gateway.networking.x-k8s.io
    resources:
    - xlistenersets
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - delete
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - list
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - serviceaccounts
    verbs:
    - get
    - create
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - roles
    - rolebindings
    verbs:
    - get
    - create
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - create
    - patch
    - delete
---
# Source: inferslo/templates/user-roles.yaml
# Whoever has view can already read the ConfigMaps that hold a run's spec and results.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inferslo-view
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns, latencymodels, tuningstudies]
    verbs: [get, list, watch]
---
# Source: inferslo/templates/user-roles.yaml
# Whoever has edit can already create pods and read Secrets. Admin includes edit, and edit includes view.
# Statuses stay the operator's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: inferslo-edit
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [inferslo.dev]
    resources: [benchmarkruns, latencymodels, tuningstudies]
    verbs: [create, update, patch, delete, deletecollection]

---
# Source: inferslo/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/version: 0.1.0
  name: inferslo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: inferslo}
subjects:
  - {kind: ServiceAccount, name: inferslo, namespace: "inferslo"}
---
# Source: inferslo/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/version: 0.1.0
  name: inferslo-lease
  namespace: inferslo
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - inferslo
    resources:
    - leases
    verbs:
    - get
    - patch
---
# Source: inferslo/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/version: 0.1.0
  name: inferslo-lease
  namespace: inferslo
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: inferslo-lease}
subjects:
  - {kind: ServiceAccount, name: inferslo, namespace: "inferslo"}

---
# Source: inferslo/templates/monitoring.yaml
apiVersion: v1
kind: Service
metadata:
  name: inferslo-metrics
  namespace: inferslo
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
  ports:
    - {name: http, port: 8080, targetPort: http}

---
# Source: inferslo/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inferslo
  namespace: inferslo
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  # All state is in the API server, so a new leader carries on where the old one stopped.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: inferslo
      app.kubernetes.io/instance: inferslo
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: inferslo
        app.kubernetes.io/instance: inferslo
        app.kubernetes.io/component: operator
        app.kubernetes.io/version: "0.1.0"
      annotations: {}
    spec:
      serviceAccountName: inferslo
      imagePullSecrets: []
      nodeSelector: {}
      tolerations: []
      affinity: {}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: "inferslo:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - --image=inferslo:0.1.0 # overlays count on its place
            - --listen=:8080
            - --lease=inferslo
            - --log-format=json
            - --pod-log-format=json
            - --image-pull-policy=IfNotPresent
            - "--pod-resources={\"limits\":{\"memory\":\"2Gi\"},\"requests\":{\"cpu\":\"100m\",\"memory\":\"128Mi\"}}"
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"10m","memory":"64Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}

---
# Source: inferslo/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: inferslo-pod-fields
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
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
  variables:
    # The paths of the unknown fields, in the new object and in the stored one.
    - name: unknown
      expression: |-
        [dyn(object), dyn(oldObject)]
        .map(it, it != null && has(it.spec) && has(it.spec.pod) ? it.spec.pod : {})
        .map(it, (''
          + (has(it.affinity) ? [it.affinity] : [])
            .map(it, (type(it) != map ? '' :
              it.map(key, key in ["nodeAffinity","podAffinity","podAntiAffinity"] || it[key] == null ? '' : ' spec.pod.affinity.' + key).join('')
              + (has(it.nodeAffinity) ? [it.nodeAffinity] : [])
                .map(it, (type(it) != map ? '' :
                  it.map(key, key in ["preferredDuringSchedulingIgnoredDuringExecution","requiredDuringSchedulingIgnoredDuringExecution"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.' + key).join('')
                  + (has(it.preferredDuringSchedulingIgnoredDuringExecution) && type(it.preferredDuringSchedulingIgnoredDuringExecution) == list ? it.preferredDuringSchedulingIgnoredDuringExecution : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["preference","weight"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].' + key).join('')
                      + (has(it.preference) ? [it.preference] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchFields"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].preference.' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].preference.matchExpressions[].' + key).join(''))).join('')
                          + (has(it.matchFields) && type(it.matchFields) == list ? it.matchFields : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[].preference.matchFields[].' + key).join(''))).join(''))).join(''))).join('')
                  + (has(it.requiredDuringSchedulingIgnoredDuringExecution) ? [it.requiredDuringSchedulingIgnoredDuringExecution] : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["nodeSelectorTerms"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.' + key).join('')
                      + (has(it.nodeSelectorTerms) && type(it.nodeSelectorTerms) == list ? it.nodeSelectorTerms : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchFields"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[].' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[].matchExpressions[].' + key).join(''))).join('')
                          + (has(it.matchFields) && type(it.matchFields) == list ? it.matchFields : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[].matchFields[].' + key).join(''))).join(''))).join(''))).join(''))).join('')
              + (has(it.podAffinity) ? [it.podAffinity] : [])
                .map(it, (type(it) != map ? '' :
                  it.map(key, key in ["preferredDuringSchedulingIgnoredDuringExecution","requiredDuringSchedulingIgnoredDuringExecution"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.' + key).join('')
                  + (has(it.preferredDuringSchedulingIgnoredDuringExecution) && type(it.preferredDuringSchedulingIgnoredDuringExecution) == list ? it.preferredDuringSchedulingIgnoredDuringExecution : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["podAffinityTerm","weight"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].' + key).join('')
                      + (has(it.podAffinityTerm) ? [it.podAffinityTerm] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["labelSelector","matchLabelKeys","mismatchLabelKeys","namespaceSelector","namespaces","topologyKey"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.' + key).join('')
                          + (has(it.labelSelector) ? [it.labelSelector] : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.labelSelector.' + key).join('')
                              + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                                .map(it, (type(it) != map ? '' :
                                  it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.labelSelector.matchExpressions[].' + key).join(''))).join(''))).join('')
                          + (has(it.namespaceSelector) ? [it.namespaceSelector] : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.namespaceSelector.' + key).join('')
                              + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                                .map(it, (type(it) != map ? '' :
                                  it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.namespaceSelector.matchExpressions[].' + key).join(''))).join(''))).join(''))).join(''))).join('')
                  + (has(it.requiredDuringSchedulingIgnoredDuringExecution) && type(it.requiredDuringSchedulingIgnoredDuringExecution) == list ? it.requiredDuringSchedulingIgnoredDuringExecution : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["labelSelector","matchLabelKeys","mismatchLabelKeys","namespaceSelector","namespaces","topologyKey"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].' + key).join('')
                      + (has(it.labelSelector) ? [it.labelSelector] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].labelSelector.' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].labelSelector.matchExpressions[].' + key).join(''))).join(''))).join('')
                      + (has(it.namespaceSelector) ? [it.namespaceSelector] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].namespaceSelector.' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[].namespaceSelector.matchExpressions[].' + key).join(''))).join(''))).join(''))).join(''))).join('')
              + (has(it.podAntiAffinity) ? [it.podAntiAffinity] : [])
                .map(it, (type(it) != map ? '' :
                  it.map(key, key in ["preferredDuringSchedulingIgnoredDuringExecution","requiredDuringSchedulingIgnoredDuringExecution"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.' + key).join('')
                  + (has(it.preferredDuringSchedulingIgnoredDuringExecution) && type(it.preferredDuringSchedulingIgnoredDuringExecution) == list ? it.preferredDuringSchedulingIgnoredDuringExecution : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["podAffinityTerm","weight"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].' + key).join('')
                      + (has(it.podAffinityTerm) ? [it.podAffinityTerm] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["labelSelector","matchLabelKeys","mismatchLabelKeys","namespaceSelector","namespaces","topologyKey"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.' + key).join('')
                          + (has(it.labelSelector) ? [it.labelSelector] : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.labelSelector.' + key).join('')
                              + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                                .map(it, (type(it) != map ? '' :
                                  it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.labelSelector.matchExpressions[].' + key).join(''))).join(''))).join('')
                          + (has(it.namespaceSelector) ? [it.namespaceSelector] : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.namespaceSelector.' + key).join('')
                              + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                                .map(it, (type(it) != map ? '' :
                                  it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[].podAffinityTerm.namespaceSelector.matchExpressions[].' + key).join(''))).join(''))).join(''))).join(''))).join('')
                  + (has(it.requiredDuringSchedulingIgnoredDuringExecution) && type(it.requiredDuringSchedulingIgnoredDuringExecution) == list ? it.requiredDuringSchedulingIgnoredDuringExecution : [])
                    .map(it, (type(it) != map ? '' :
                      it.map(key, key in ["labelSelector","matchLabelKeys","mismatchLabelKeys","namespaceSelector","namespaces","topologyKey"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].' + key).join('')
                      + (has(it.labelSelector) ? [it.labelSelector] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].labelSelector.' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].labelSelector.matchExpressions[].' + key).join(''))).join(''))).join('')
                      + (has(it.namespaceSelector) ? [it.namespaceSelector] : [])
                        .map(it, (type(it) != map ? '' :
                          it.map(key, key in ["matchExpressions","matchLabels"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].namespaceSelector.' + key).join('')
                          + (has(it.matchExpressions) && type(it.matchExpressions) == list ? it.matchExpressions : [])
                            .map(it, (type(it) != map ? '' :
                              it.map(key, key in ["key","operator","values"] || it[key] == null ? '' : ' spec.pod.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[].namespaceSelector.matchExpressions[].' + key).join(''))).join(''))).join(''))).join(''))).join(''))).join('')
          + (has(it.imagePullSecrets) && type(it.imagePullSecrets) == list ? it.imagePullSecrets : [])
            .map(it, (type(it) != map ? '' :
              it.map(key, key in ["name"] || it[key] == null ? '' : ' spec.pod.imagePullSecrets[].' + key).join(''))).join('')
          + (has(it.resources) ? [it.resources] : [])
            .map(it, (type(it) != map ? '' :
              it.map(key, key in ["claims","limits","requests"] || it[key] == null ? '' : ' spec.pod.resources.' + key).join('')
              + (has(it.claims) && type(it.claims) == list ? it.claims : [])
                .map(it, (type(it) != map ? '' :
                  it.map(key, key in ["name","request"] || it[key] == null ? '' : ' spec.pod.resources.claims[].' + key).join(''))).join(''))).join('')
          + (has(it.tolerations) && type(it.tolerations) == list ? it.tolerations : [])
            .map(it, (type(it) != map ? '' :
              it.map(key, key in ["effect","key","operator","tolerationSeconds","value"] || it[key] == null ? '' : ' spec.pod.tolerations[].' + key).join(''))).join('')
        ).split(' '))
    # One that is stored may stay, or a GitOps tool could no longer update its resource.
    - name: added
      expression: variables.unknown[0].filter(path, !(path in variables.unknown[1]))
  validations:
    - expression: size(variables.added) == 0
      messageExpression: "variables.added.map(path, path + ': unknown field').join('; ')"
      message: spec.pod has an unknown field
---
# Source: inferslo/templates/admission.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: inferslo-pod-fields
  labels:
    app.kubernetes.io/name: inferslo
    app.kubernetes.io/instance: inferslo
    app.kubernetes.io/component: operator
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: inferslo-pod-fields
  validationActions: [Deny]
