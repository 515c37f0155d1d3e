//! The state of a server's queue, batch and KV cache, from its Prometheus page.

use super::exposition::{Layout, series};

/// A server's state at one scrape.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gauges {
    /// A data-parallel server has several.
    pub engines: Vec<EngineGauges>,
    /// `None` for a server with no KV gauge.
    pub gateway: Option<GatewayGauges>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct EngineGauges {
    pub waiting: u32,
    pub running: u32,
    /// The fraction of the KV cache in use.
    pub kv_usage: Option<f64>,
}

/// What the gateway makes of the page. It reads one series of each gauge, however many engines there are.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GatewayGauges {
    pub waiting: u32,
    pub kv_usage: f64,
    pub block_tokens: Option<u32>,
    pub blocks: Option<u32>,
}

/// A metric's name, and a label that its series must have.
type Metric = (&'static str, &'static str);

/// A kind of server's names for its gauges.
struct Names {
    waiting: Metric,
    running: Metric,
    kv_usage: Option<Metric>,
    /// The size and number of its KV blocks.
    cache: Cache,
    layout: Layout,
}

enum Cache {
    Unknown,
    Labels(&'static str, [&'static str; 2]),
    Values([Metric; 2]),
}

const fn without_cache(waiting: &'static str, running: &'static str) -> Names {
    Names {
        waiting: (waiting, ""),
        running: (running, ""),
        kv_usage: None,
        cache: Cache::Unknown,
        layout: Layout::Parts,
    }
}

const VLLM: Names = Names {
    kv_usage: Some(("vllm:kv_cache_usage_perc", "")),
    cache: Cache::Labels("vllm:cache_config_info", ["block_size", "num_gpu_blocks"]),
    ..without_cache("vllm:num_requests_waiting", "vllm:num_requests_running")
};
const TRITON_BLOCKS: &str = "nv_trt_llm_kv_cache_block_metrics";
const SERVERS: [Names; 7] = [
    VLLM,
    Names { kv_usage: Some(("vllm:gpu_cache_usage_perc", "")), ..VLLM },
    Names {
        kv_usage: Some(("sglang:token_usage", "")),
        // SGLang 1.0 has `sglang:page_size` and `sglang:num_pages` instead. The gateway does not read those, so nor do we.
        cache: Cache::Labels("sglang:cache_config_info", ["page_size", "num_pages"]),
        layout: Layout::Ranks,
        ..without_cache("sglang:num_queue_reqs", "sglang:num_running_reqs")
    },
    Names {
        kv_usage: Some(("trtllm_kv_cache_utilization", "")),
        cache: Cache::Values([("trtllm_kv_cache_tokens_per_block", ""), ("trtllm_kv_cache_max_blocks", "")]),
        ..without_cache("trtllm_num_requests_waiting", "trtllm_num_requests_running")
    },
    Names {
        waiting: ("nv_trt_llm_request_metrics", r#"request_type="waiting""#),
        running: ("nv_trt_llm_request_metrics", r#"request_type="scheduled""#),
        kv_usage: Some((TRITON_BLOCKS, r#"kv_cache_block_type="fraction""#)),
        cache: Cache::Values([
            (TRITON_BLOCKS, r#"kv_cache_block_type="tokens_per""#),
            (TRITON_BLOCKS, r#"kv_cache_block_type="max""#),
        ]),
        layout: Layout::Parts,
    },
    without_cache("llamacpp:requests_deferred", "llamacpp:requests_processing"),
    without_cache("tgi_queue_size", "tgi_batch_current_size"),
];

impl Gauges {
    /// `None` unless the page has a queue gauge and a batch gauge: a missing gauge is not a 0.
    pub fn parse(page: &str) -> Option<Self> {
        let mut readings = SERVERS.iter().filter_map(|names| names.read(page));
        let first = readings.next()?;
        // vLLM's KV gauge has had two names.
        first.gateway.is_none().then(|| readings.find(|it| it.gateway.is_some())).flatten().or(Some(first))
    }

    pub fn waiting(&self) -> u32 {
        self.engines.iter().map(|engine| engine.waiting).fold(0, u32::saturating_add)
    }

    pub fn running(&self) -> u32 {
        self.engines.iter().map(|engine| engine.running).fold(0, u32::saturating_add)
    }

    /// Of the engine whose cache is fullest.
    pub fn kv_usage(&self) -> Option<f64> {
        self.engines.iter().filter_map(|engine| engine.kv_usage).reduce(f64::max)
    }
}

impl EngineGauges {
    pub fn requests(&self) -> u32 {
        self.waiting.saturating_add(self.running)
    }
}

impl Names {
    fn read(&self, page: &str) -> Option<Gauges> {
        let all = |(name, label): Metric| series(page, name).filter(move |series| series.labels.contains(label));
        let parts = |metric| Some(self.layout.parts(all(metric))).filter(|parts| !parts.is_empty());
        let (waiting, running) = (parts(self.waiting)?, parts(self.running)?);
        let kv_usage = self.kv_usage.and_then(parts).unwrap_or_default();
        let engines = (0..waiting.len().max(running.len()).max(kv_usage.len())).map(|index| {
            let [waiting, running] = [&waiting, &running].map(|parts| parts.get(index).map_or(0, |it| *it as u32));
            EngineGauges { waiting, running, kv_usage: kv_usage.get(index).map(|usage| usage.min(1.0)) }
        });

        // The gateway takes the newest series, and the first of those.
        let one = |metric| all(metric).reduce(|kept, next| if next.timestamp > kept.timestamp { next } else { kept });
        let gateway = || {
            let (waiting, kv_usage) = (one(self.waiting)?.value as u32, one(self.kv_usage?)?.value.min(1.0));
            let [block_tokens, blocks] = match self.cache {
                Cache::Unknown => [None; 2],
                Cache::Labels(name, labels) => {
                    let info = one((name, ""));
                    labels.map(|label| info?.number_label(label))
                }
                Cache::Values(both) => both.map(|metric| Some(one(metric)?.value as u32)),
            };
            Some(GatewayGauges { waiting, kv_usage, block_tokens, blocks })
        };
        Some(Gauges { engines: engines.collect(), gateway: gateway() })
    }
}

#[cfg(test)]
mod tests;
