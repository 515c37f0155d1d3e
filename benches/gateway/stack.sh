#!/usr/bin/env bash
# Sourced by benches/routing. One run through a gateway of its own, with fresh servers and a fresh picker.
: "${work:?}"

# Two servers of each speed. The slower ones take twice as long over everything.
slowness=(1 1 2 2)

started=() logs=()
# start LOG COMMAND...
start() { "${@:2}" &>"$1" & started+=($!) logs+=("$1"); }
all_run() { for process in "${started[@]}"; do kill -0 "$process" 2>/dev/null || return; done; }
stop_all() { ((${#started[@]} == 0)) || kill -KILL "${started[@]}"; wait; } 2>/dev/null
get() { curl -fsS --noproxy '*' --max-time 5 "http://127.0.0.1:$1"; }
await() {
  local deadline=$((SECONDS + 120))
  until get "$1" &>/dev/null; do
    if ((SECONDS > deadline)) || ! all_run; then
      echo "Nothing answers at port $1. The logs end:" >&2
      tail -n 3 "${logs[@]}" >&2
      exit 1
    fi
    sleep 0.5
  done
}

# The picker's configuration $1, with the servers that follow port $2.
picker_config() {
  jq -n "{endpoints: [range(${#slowness[@]}) | {name: \"s\\(.)\", address: \"127.0.0.1\", port: \"\\($2 + 10 + .)\"}]}" \
    >"$work/endpoints-$2.json"
  sed "s|^plugins:|&\n  - {name: servers, type: file-discovery, parameters: {path: $work/endpoints-$2.json}}|" "$1"
  echo 'dataLayer: {discovery: {pluginRef: servers}}'
}

# run FOLDER FIRST-PORT PICKER-CONFIG PREDICTOR-PORT SEED STAGES
run() (
  local out=$1 port=$2 url=http://127.0.0.1:$4 index
  started=() logs=()
  trap stop_all EXIT
  mkdir -p "$out"
  for index in "${!slowness[@]}"; do
    local times=${slowness[index]}
    start "$out/server-$index.log" "$INFERSLO" sim --listen "127.0.0.1:$((port + 10 + index))" --kv-cache-tokens 20480 \
      --step-us $((20000 * times)) --prefill-us $((250 * times)) --decode-us $((1000 * times))
    await "$((port + 10 + index))/health"
  done
  picker_config "$3" "$port" >"$out/picker.yaml"
  start "$out/picker.log" env PREDICTION_SERVER_URL="$url" TRAINING_SERVER_URL="$url" "$PICKER" \
    --config-file "$out/picker.yaml" --pool-name bench --tracing=false --metrics-endpoint-auth=false \
    --grpc-port $((port + 1)) --grpc-health-port $((port + 2)) --metrics-port $((port + 3))
  start "$out/envoy.log" e2e/gateway/envoy "127.0.0.1:$port" "127.0.0.1:$((port + 1))" /v1/
  await "$port/v1/models"

  # A missed SLO is a result too.
  "$INFERSLO" run -f - --output "$out" &>"$out/run.log" <<END || (($? == 1)) || { cat "$out/run.log" >&2; exit 1; }
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: routing}
spec:
  target: {url: "http://127.0.0.1:$port"}
  workload:
    seed: $5
    sharedPrefix:
      groups: 40
      prefixTokens: {mean: 1500}
      questionTokens: {mean: 300, stdDev: 100, min: 30, max: 600}
      outputTokens: {mean: 50, stdDev: 15, min: 10, max: 100}
  load: {maxSendLag: 500ms, stages: [$6]}
  slo: {ttft: 2s, tpot: 200ms}
END
  get "$((port + 3))/metrics" >"$out/picker.txt"
)

# The figures of the run in the folder $1, for its last stage, which sent for $2 seconds.
result() {
  local advised
  advised=$(awk '/^llm_d_epp_request_ttft_prediction_duration_seconds_count/ { sum += $NF } END { print sum + 0 }' "$1/picker.txt")
  jq "{advised: (100 * $advised / .summary.requests.sent)} + (.stages[-1] | .summary | {
    goodput: (.requests.good / $2), ttft: .ttftMs.p90, cached: .tokens.cachedPercent, failed: .requests.failed,
    lag: ([.sendLagMs.p99, .readLagMs.p99] | max)})" "$1/report.json"
}
