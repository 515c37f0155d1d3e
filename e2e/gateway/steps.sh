#!/usr/bin/env bash
# Sourced by check-gateway. Its steps, each of which begins where the one before it ended.
: "${work:?}" "${gateway:?}"

guide=$PWD/docs/guides/route-by-a-model.md
predictors=app.kubernetes.io/component=predictor

# Runs the guide's commands under the heading $1, on its files. Only their waits of ten minutes are shortened.
follow() {
  local commands
  commands=$(awk -v heading="## $1" '/^## / { on = $0 == heading } /^```$/ { code = 0 } on && code; /^```sh$/ { code = 1 }' "$guide")
  [[ -n $commands ]] || fail "the guide has no commands under '$1'"
  mkdir -p "$work/config"
  cp -r config/gateway "$work/config"
  sed -i 's/budget: 10m/budget: 90s/; s/retrainAfter: 10m/retrainAfter: 40s/' "$work/config/gateway/model.yaml"
  (cd "$work" && eval "$commands")
}

# Starts the BenchmarkRun $1, with the stage $2.
start_run() {
  kubectl apply -f - >/dev/null <<END
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: $1}
spec:
  target: {inferencePool: {name: llama}, protocol: OpenAIChat}
  workload:
    sharedPrefix:
      groups: 12
      prefixTokens: {mean: 800, stdDev: 300, min: 100}
      questionTokens: {mean: 200, stdDev: 100, min: 10}
      outputTokens: {mean: 24, stdDev: 8, min: 8}
  load: {maxSendLag: 2s, stages: [$2]}
  slo: {ttft: 1m}
END
}

# Waits for the run $1, and sets `sent`.
end_run() {
  await "the end of $1" holds "benchmarkrun/$1" '.status.outcome != null'
  local status
  status=$(field "benchmarkrun/$1" '.status | {outcome, message, url: .target.url, requests: .summary.requests} | tojson')
  sent=$(jq .requests.sent <<<"$status")
  expect "SloMet at Envoy's address, and none of $sent requests failed" \
    "$status | .outcome == \"SloMet\" and .url == \"http://$gateway\" and .requests.succeeded == $sent"
}

answered() { total vllm:request_success_total "$1" 8000; }
predicted() { total inferslo_predictor_predictions_total "$predictors" 8001; }
# The requests for which the picker got predictions within its 400 ms, which a busy machine can miss.
advised() { total llm_d_epp_request_ttft_prediction_duration_seconds_count llm-d-router-gateway=llama-epp 9090; }
has_grown() { (($("${@:2}") > $1)); }

check_run() {
  await "the gateway" get "$gateway/v1/models"
  start_run first '{rate: 4, requests: 60}'
  end_run first
  local ours theirs
  ours=$(answered server=inferslo-sim) theirs=$(answered server=inference-sim)
  expect "our servers answered $ours, and llm-d's $theirs" "$ours > 0 and $theirs > 0 and $ours + $theirs == $sent"
}

check_model() {
  follow "Serve a model"
  kubectl rollout status deployment/llama-predictor --timeout 2m >/dev/null
  expect "the picker's values have the predictor's URL" \
    "$(grep -cF "\"$(field latencymodel/llama .status.predictorURL)\"" config/gateway/values.yaml) == 2"
}

check_picker() {
  expect "nobody has asked yet" "$(predicted) == 0"
  follow "Configure the picker" >/dev/null
  await "the gateway" get "$gateway/v1/models"
  start_run routed '{rate: 4, requests: 60}'
  end_run routed
  expect "the predictor answered for each request and pod" "$(predicted) == 3 * $sent"
  expect "the picker read $(advised) of the answers in time" "$(advised) > $sent / 2"
  await "two samples for each request" has_grown $((2 * sent - 1)) total inferslo_predictor_samples_total "$predictors" 8001
  echo "ok: the picker posted two samples for each request"
  follow "Stop calibrating"
}

statuses() { for address in $(addresses_of "$predictors"); do get "$address:8001/status"; done | jq -sc; }
card() { field configmap/llama-latency '.data["card.yaml"]'; }
has_learnt_since() { [[ $(card | sed -n 's/^newestSample: "\(.*\)"/\1/p') > $1 ]]; }
have_loaded_since() { statuses | jq -e "length == 2 and all(.last_model_load > \"$1\")"; }

check_retraining() {
  local before in_time since at_swap
  before=$(predicted) in_time=$(advised) since=$(date -u +%FT%T)
  start_run swap '{rate: 4, duration: 2m}'
  await "a model that has learnt from this run" has_learnt_since "$since"
  await "both predictors to load it" have_loaded_since "$(field latencymodel/llama .status.trainedAt | tr -d Z)"
  at_swap=$(advised)
  expect "version $(field latencymodel/llama .status.version) learnt from the picker" "$(card | grep -c 'the endpoint picker') == 1"
  end_run swap
  expect "$(($(advised) - at_swap)) of them came after the swap" "$(advised) > $at_swap + 20"
  expect "the predictors answered every call, $(($(advised) - in_time)) of them in time" "$(predicted) - $before == 3 * $sent"
  expect "the predictors find nothing odd in the picker's rows" "$(statuses) | map(.warnings) == [[], []]"
}

# Prints the samples that the picker has posted since $1, once there are $2.
posted_since() {
  field "$(kubectl get configmaps -o name | grep 'llama-.*picker')" '.binaryData["samples.jsonl.gz"]' | base64 -d | gunzip |
    jq -ces --arg since "$1" "map(select(.timestamp > \$since)) | select(length >= $2)[]"
}

# With one pod in the pool, the gateway's /metrics is that pod's. So a run through the gateway takes samples of its own.
check_features() {
  kubectl scale deployment/inference-sim --replicas 0 >/dev/null
  kubectl scale deployment/inferslo-sim --replicas 1 >/dev/null
  await "one pod" holds pods '[.items[] | select(.metadata.labels.app == "llama")] | length == 1'
  local target since
  for target in 'protocol: OpenAICompletions' \
    'protocol: OpenAIChat, extraBody: {tools: [{type: function, function: {name: f, description: Looks <it> up}}]}'; do
    echo "With ${target%%,*}"
    since=$(date -u +%FT%T.%NZ)
    inside target/image/inferslo run -f - --output "$work/features" >/dev/null <<END
apiVersion: inferslo.dev/v1alpha1
kind: BenchmarkRun
metadata: {name: features}
spec:
  target: {url: "http://$gateway", $target}
  workload:
    sharedPrefix:
      groups: 6
      turns: 2
      prefixTokens: {distribution: Uniform, min: 100, max: 1500}
      questionTokens: {distribution: Uniform, min: 10, max: 1500}
      outputTokens: {mean: 24, stdDev: 8, min: 8}
  load: {maxSendLag: 2s, stages: [{rate: 4, requests: 100}]}
END
    await "the picker's samples" posted_since "$since" 200
    posted_since "$since" 200 >"$work/posted.jsonl"
    jq -nc --slurpfile ours "$work/features/samples.jsonl" --slurpfile posted "$work/posted.jsonl" \
      -f e2e/gateway/features.jq >"$work/columns.jsonl"
    jq -r '"\(if .agrees then "ok" else "DIFFERENT" end): \(.name): \(.text)"' "$work/columns.jsonl"
    expect "all eight columns agree" "$(jq -s 'map(select(.agrees)) | length' "$work/columns.jsonl") == 8"
  done
  kubectl scale deployment/inference-sim --replicas 1 >/dev/null
  kubectl rollout status deployment/inference-sim --timeout 2m >/dev/null
}

# Runs `ctr tasks $1` on each predictor.
each_predictor() {
  kubectl get pods -l "$predictors" -o json | jq -r '.items[].status.containerStatuses[0].containerID | sub(".*/"; "")' |
    while read -r task; do inside ctr tasks "$1" "$task"; done
}
unadvised() { echo $(($(answered app=llama) - $(advised))); }

check_outage() {
  local before
  before=$(advised)
  start_run outage '{rate: 4, duration: 60s}'
  await "the load" has_grown $((before + 10)) advised
  each_predictor pause
  await "replies while the predictors hang" has_grown $(($(unadvised) + 15)) unadvised
  each_predictor resume
  await "predictions again" has_grown $(($(advised) + 10)) advised
  echo "ok: requests flowed while the predictors hung, and the picker then asked them again"
  kubectl delete latencymodel/llama --cascade=foreground >/dev/null
  await "replies with no predictor" has_grown $(($(unadvised) + 15)) unadvised
  echo "ok: requests flowed with no predictor"
  end_run outage
}
