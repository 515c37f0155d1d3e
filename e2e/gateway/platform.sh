#!/usr/bin/env bash
# Sourced by check-gateway. Brings up what a user has before the guide begins: a pool behind a gateway.
: "${work:?}"

node=10.200.0.1
gateway=$node:8080

# Makes the image localhost/$1:dev of the static program $2.
load_image() {
  local image=localhost/$1:dev root=$work/$1
  local build=(buildah --storage-driver vfs --root "$work/store" --runroot "$work/run")
  install -D "$2" "$root/program"
  printf 'FROM scratch\nCOPY program /\nENTRYPOINT ["/program"]\n' >"$root/Dockerfile"
  "${build[@]}" build --quiet --isolation chroot -t "$image" "$root" >/dev/null
  "${build[@]}" push --quiet "$image" "docker-archive:$root.tar:$image"
  inside ctr images import "$root.tar" >/dev/null
}

# No controller runs the Gateway, so this writes the statuses that one would.
accept_route() {
  local accepted='"status": "True", "observedGeneration": 1, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"'
  condition() { echo "{\"type\": \"$1\", \"reason\": \"$1\", $accepted}"; }
  kubectl patch gateway/inference-gateway --subresource status --type merge --patch "status:
    addresses: [{value: $node}]
    conditions: [$(condition Accepted), $(condition Programmed)]"
  kubectl patch httproute/llama --subresource status --type merge --patch "status:
    parents:
      - parentRef: {name: inference-gateway}
        controllerName: inferslo.dev/check
        conditions: [$(condition Accepted), $(condition ResolvedRefs)]"
}

start_platform() {
  load_image picker "$PICKER"
  load_image inference-sim "$INFERENCE_SIM"
  kubectl apply --server-side -f "$INFERSLO_TEST_DATA/crds"
  kubectl wait --for condition=Established -f "$INFERSLO_TEST_DATA/crds"
  kubectl apply -f e2e/gateway/platform.yaml
  helm install llama "$ROUTER_CHART" --wait --timeout 5m --values - <<END
httpRoute: {create: true}
router:
  modelServers: {matchLabels: {app: llama}}
  monitoring: {prometheus: {auth: {enabled: false}}}
  epp:
    image: {registry: localhost, repository: picker, tag: dev, pullPolicy: Never}
    resources: {requests: {cpu: 100m, memory: 100Mi}}
END
  kubectl wait --for condition=Available deployment --all --timeout 5m
  accept_route
  e2e/cluster exec e2e/gateway/envoy "$gateway" "$(address_of service/llama-epp):9002" / &>"$work/envoy.log" &
  envoy=$!
}

stop_envoy() { [[ -z ${envoy:-} ]] || kill "$envoy" || true; }
