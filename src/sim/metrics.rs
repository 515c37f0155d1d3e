//! `/metrics`, written here because it copies vLLM's spelling, such as `le="1.0"`.

use std::sync::Arc;

use axum::extract::State;

use super::{
    server::{Engine, Server},
    totals::STEP_BUCKETS,
};
use crate::engine::BLOCK_TOKENS;

pub async fn page(State(server): State<Arc<Server>>) -> String {
    let Engine { scheduler, totals, .. } = &*server.engine();
    let cache = format!("{{block_size=\"{BLOCK_TOKENS}\",num_gpu_blocks=\"{}\"}}", server.settings.kv_blocks());
    let series = [
        ("num_requests_running", "", scheduler.running().into()),
        ("num_requests_waiting", "", scheduler.waiting().into()),
        ("kv_cache_usage_perc", "", scheduler.kv_usage()),
        ("cache_config_info", &cache, 1.0),
        ("prompt_tokens_total", "", totals.prompt_tokens as f64),
        ("prompt_tokens_cached_total", "", totals.cached_tokens as f64),
        ("generation_tokens_total", "", totals.generated_tokens as f64),
        ("num_preemptions_total", "", scheduler.preemptions() as f64),
        ("request_success_total", "", totals.requests as f64),
    ];
    let line = |(name, labels, value): (&str, &str, f64)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# TYPE vllm:{name} {kind}\nvllm:{name}{labels} {value}\n")
    };
    let name = "vllm:iteration_tokens_total";
    let bounds = STEP_BUCKETS.map(|most| format!("{most}.0")).into_iter().chain(["+Inf".into()]);
    let buckets = bounds.zip(totals.steps_up_to.into_iter().chain([totals.steps]));
    let buckets: String = buckets.map(|(most, steps)| format!("{name}_bucket{{le=\"{most}\"}} {steps}\n")).collect();
    let (steps, tokens) = (totals.steps, totals.computed_tokens());
    let waits = [("time_to_first_token", totals.first_tokens), ("inter_token_latency", totals.gaps)];
    let waits = waits.map(|(name, (count, sum))| {
        let name = format!("vllm:{name}_seconds");
        format!(
            "# TYPE {name} histogram\n{name}_bucket{{le=\"+Inf\"}} {count}\n{name}_count {count}\n{name}_sum {sum}\n"
        )
    });
    series.map(line).concat()
        + &waits.concat()
        + &format!("# TYPE {name} histogram\n{buckets}{name}_count {steps}\n{name}_sum {tokens}\n")
}
