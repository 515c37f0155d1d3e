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
