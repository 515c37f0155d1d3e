//! Asks a server for its limits.

use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::scrape::page;
use crate::{
    engine::KnownLimits,
    http::Server,
    measure::{Gauges, series},
    plan::calibration::ServerLimits,
};

const CACHE_INFO: &str = "vllm:cache_config_info";
/// vLLM serves it only under `VLLM_SERVER_DEV_MODE=1`.
const SERVER_INFO: &str = "/server_info?config_format=json";
/// Its first answer waits for a list of the installed packages.
const SERVER_INFO_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_SERVER_INFO_BYTES: usize = 4 << 20;

/// What `server` does not say is absent, and so is its context.
pub async fn read_limits(server: &Server, metrics: &Server) -> ServerLimits {
    let page = page(metrics).await.unwrap_or_default();
    let server_info = async {
        series(&page, CACHE_INFO).next()?;
        let body = timeout(SERVER_INFO_TIMEOUT, server.get(SERVER_INFO, MAX_SERVER_INFO_BYTES)).await.ok()?.ok()?;
        serde_json::from_slice(&body).ok()
    };
    limits_in(&page, &server_info.await.unwrap_or_default())
}

fn limits_in(page: &str, server_info: &Value) -> ServerLimits {
    let scheduler = &server_info["vllm_config"]["scheduler_config"];
    let count = |name: &str| u32::try_from(scheduler[name].as_u64()?).ok().filter(|count| *count > 0);
    let cache_label = |name| series(page, CACHE_INFO).next()?.label(name);
    let of_blocks = || {
        let gauges = Gauges::parse(page)?.gateway?;
        gauges.blocks?.checked_mul(gauges.block_tokens?)
    };
    // Blocks give the size only if every layer keeps every token.
    let kv_cache_tokens = cache_label("kv_cache_size_tokens").and_then(|it| it.parse().ok()).or_else(of_blocks);
    let engine = KnownLimits {
        max_num_seqs: count("max_num_seqs"),
        max_num_batched_tokens: count("max_num_batched_tokens"),
        kv_cache_tokens: kv_cache_tokens.filter(|tokens| *tokens > 0),
        async_scheduling: scheduler["async_scheduling"].as_bool(),
    };
    let caches_prefixes = cache_label("enable_prefix_caching").and_then(|it| it.to_lowercase().parse().ok());
    ServerLimits { engine, context_tokens: None, caches_prefixes }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn limits_are_read_where_they_are_given_and_make_sense() {
        let real = include_str!("../../tests/fixtures/vllm/metrics.txt");
        let older = real.replace("kv_cache_size_tokens", "other").replace("caching=\"True", "caching=\"False");
        let info = |scheduler| json!({"vllm_config": {"scheduler_config": scheduler}});
        for (page, server_info, expected) in [
            (
                real,
                info(json!({"max_num_seqs": 128, "max_num_batched_tokens": 4096, "async_scheduling": false})),
                json!({"cachesPrefixes": true, "engine": {
                    "maxNumSeqs": 128, "maxNumBatchedTokens": 4096, "kvCacheTokens": 46592, "asyncScheduling": false,
                }}),
            ),
            (
                &older,
                json!({"vllm_config": "model='m'"}),
                json!({"cachesPrefixes": false, "engine": {"kvCacheTokens": 364 * 128}}),
            ),
            ("", info(json!({"max_num_seqs": 0, "max_num_batched_tokens": -1})), json!({"engine": {}})),
        ] {
            assert_eq!(json!(limits_in(page, &server_info)), expected);
        }
    }
}
