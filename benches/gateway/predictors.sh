#!/usr/bin/env bash
# Sourced by benches/routing. Both predictors, each trained on the file $work/samples.jsonl.
: "${work:?}"

# Prints the variables that tell llm-d's servers where its model files are.
llmd_paths() {
  local file
  for file in {ttft,tpot}{_MODEL,_scaler,_gated_MODEL}; do echo "$1_${file^^}_PATH=$work/llm-d/${file%_MODEL}.joblib"; done
}

# The chart of llm-d's router sets these.
llmd_settings=(LATENCY_OBJECTIVE_TYPE=mean LATENCY_MIN_SAMPLES_FOR_RETRAIN=100 OMP_NUM_THREADS=1 "PYTHONPATH=${LLMD_PREDICTOR:-}")

train_llmd() {
  local paths
  mapfile -t paths < <(llmd_paths LATENCY)
  env "${llmd_settings[@]}" "${paths[@]}" "$PYTHON" benches/models/upstream_models.py <"$work/samples.jsonl"
}

serve_llmd() {
  local paths
  mapfile -t paths < <(llmd_paths LOCAL)
  start "$work/predictor-$1.log" env "${llmd_settings[@]}" "${paths[@]}" DOWNLOAD_RETRIES=0 TRAINING_SERVER_URL=http://127.0.0.1:1 \
    "$PYTHON" -m uvicorn prediction.prediction_server:app --no-access-log --host 127.0.0.1 --port "$1"
  await "$1/readyz"
}

# serve_inferslo PORT OBJECTIVE
serve_inferslo() {
  "$INFERSLO" train "$work/samples.jsonl" --objective "$2" --output "$work/$2.json.gz" >"$work/$2.yaml"
  start "$work/predictor-$1.log" "$INFERSLO" serve --model "$work/$2.json.gz" --listen "127.0.0.1:$1"
  await "$1/readyz"
}
