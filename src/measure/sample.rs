//! The gateway's training row.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A request and the state of its pod when it was sent, under the gateway's names and by its definitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Situation {
    pub kv_cache_percentage: f64,
    /// The prompt's bytes divided by four.
    pub input_token_length: u32,
    pub num_request_waiting: u32,
    /// The sender's unfinished requests on the pod, without this one.
    pub num_request_running: u32,
    pub num_tokens_generated: u32,
    pub prefix_cache_score: f64,
    /// The uncached prompt tokens of the requests that have no first token yet.
    pub prefill_tokens_in_flight: u32,
    pub decode_tokens_in_flight: u32,
}

/// A situation and the latency that came of it. A latency of 0 was not measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sample {
    #[serde(flatten)]
    pub situation: Situation,
    pub actual_ttft_ms: f64,
    pub actual_tpot_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<Timestamp>,
}

/// Why a successful request gave no sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
pub enum DropReason {
    #[strum(to_string = "the state of the serving pod is not known; use route: Pods, or one endpoint and one worker")]
    UnknownPod,
    #[strum(to_string = "the server's metrics did not give its queue, batch and KV gauges in time; \
                         SGLang needs --enable-metrics, and trtllm-serve enable_iter_perf_stats")]
    NoGauges,
    #[strum(to_string = "the server has no gauge of its KV cache, which the gateway's features include")]
    NoKvGauge,
    #[strum(to_string = "the server was also serving requests that are not ours")]
    ForeignLoad,
    #[strum(to_string = "the worker was too busy to time the reply; give it more CPU")]
    ClientLate,
    #[strum(to_string = "embeddings, and replies that are not streamed, have no TTFT or TPOT")]
    NotStreamed,
    #[strum(to_string = "the gateway's features say nothing of the time that an image takes")]
    Images,
    #[strum(to_string = "gateways differ in how they measure a prompt of this API; use OpenAIChat")]
    OtherApi,
}
