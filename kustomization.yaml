# The chart with its default values, for `kubectl apply --server-side -k`. docs/guides/install.md has an overlay that names the image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/inferslo.yaml
  - config/base/namespace.yaml
  - config/base/operator.yaml
