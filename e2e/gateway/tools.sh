#!/usr/bin/env bash
# Sourced by check-gateway. How it reaches the cluster, and how it asserts.

cluster=$PWD/e2e/cluster
inside() { "$cluster" exec "$@"; }
kubectl() { inside kubectl "$@"; }
helm() { inside helm "$@"; }
get() { inside curl -fsS --noproxy '*' --max-time 10 "http://$1"; }
field() { kubectl get "$1" -o json | jq -r "$2"; }
address_of() { field "$1" .spec.clusterIP; }
addresses_of() { kubectl get pods -l "$1" -o json | jq -r '.items[].status.podIP'; }

# The sum of the metric $1 over the pods with the label $2, which serve it on port $3.
total() {
  local address
  for address in $(addresses_of "$2"); do get "$address:$3/metrics"; done |
    awk -v name="$1" '$1 == name || index($1, name "{") == 1 { sum += $NF } END { print sum + 0 }'
}

step() { printf '\n== %s\n' "$*"; }
fail() { echo "FAILED: $*" >&2; exit 1; }
# expect CLAIM CONDITION, where the condition is in jq's language.
expect() { if jq -en "$2" >/dev/null; then echo "ok: $1"; else fail "$1: $2"; fi; }
# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 300))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || fail "waited five minutes for $1"
    sleep 1
  done
}
holds() { [[ $(field "$1" "$2") == true ]]; }

show_state() {
  kubectl get pods,benchmarkruns,latencymodels -o wide || return 0
  kubectl get latencymodels -o json | jq -r '.items[].status.conditions[]? | "\(.type) \(.reason): \(.message)"'
  kubectl logs deployment/llama-epp | grep -v '"level":"info"' | tail -n 5 || true
} >&2
