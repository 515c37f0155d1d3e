//! The figures of a set of requests. What was not measured is absent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

/// The figures of a set of requests.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Summary {
    pub requests: RequestCounts,
    /// Failed requests by class.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failures: BTreeMap<String, u64>,
    /// Good requests as a percentage of those sent, rounded down.
    pub attainment_percent: Option<f64>,
    /// The 95% interval of the attainment.
    pub attainment_interval: Option<Interval>,
    /// The 95% intervals of `goodput`, in requests a second, and of percentiles such as `ttftP95`, in milliseconds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub intervals: BTreeMap<String, Range>,
    /// Replies whose stream hid their TTFT or TPOT, by cause. The latencies below leave those figures out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unseen: BTreeMap<String, u64>,
    /// Attainment of `ttft`, `tpot` and `e2e`, each on its own. A failed request misses them all.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, LimitAttainment>,
    /// Time to the first token.
    pub ttft_ms: Option<Latency>,
    /// A request's mean time for each token after the first.
    pub tpot_ms: Option<Latency>,
    /// A request's whole time, divided by its output tokens.
    pub ntpot_ms: Option<Latency>,
    /// Each gap between token events.
    pub itl_ms: Option<Latency>,
    /// Time to the end of the reply.
    pub e2e_ms: Option<Latency>,
    /// How late requests were sent.
    pub send_lag_ms: Option<Latency>,
    /// How late the client may have been in reading replies. The latencies above include it.
    pub read_lag_ms: Option<Latency>,
    pub tokens: Option<TokenCounts>,
    /// Successful requests, per second.
    pub throughput: Option<Rates>,
    /// Good requests, per second.
    pub goodput: Option<Rates>,
}

/// How many requests there were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestCounts {
    /// Those that were due, with any that were skipped, and without those of `hungUp`.
    pub sent: u64,
    /// Those that got a whole reply.
    pub succeeded: u64,
    /// The others.
    pub failed: u64,
    /// Those that succeeded within every limit of their model.
    pub good: u64,
    /// Those that are not good only because their stream did not prove that they met a limit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unproven: u64,
    /// Those that succeeded with fewer tokens than the server was told to make.
    #[serde(default, skip_serializing_if = "is_default")]
    pub short: u64,
    /// Those of the callers that `load.hangUp` chose. No other count, latency or total has them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hung_up: u64,
}

impl RequestCounts {
    /// Each has a record.
    pub(crate) fn offered(self) -> u64 {
        self.sent.saturating_add(self.hung_up)
    }
}

/// The ends of a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Interval {
    /// The lower end, in percent.
    pub low: f64,
    /// The upper end, in percent.
    pub high: f64,
}

/// Where a figure's true value lies, in that figure's unit.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Range {
    /// The lower end.
    pub low: f64,
    /// The upper end. Absent if there were too few requests to give one.
    pub high: Option<f64>,
}

/// A tenth of a run. Two runs are compared tenth by tenth.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BlockFigures {
    /// The geometric mean of the time to the first token.
    pub ttft_ms: Option<f64>,
    /// That of the time for each later token.
    pub tpot_ms: Option<f64>,
    /// That of the time to the end of a reply.
    pub e2e_ms: Option<f64>,
    /// Good requests a second.
    pub goodput: Option<f64>,
}

/// One pass through the stages, under `load.repeats`.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RepeatFigures {
    /// Good requests as a percentage of those sent.
    pub attainment_percent: Option<f64>,
    /// Good requests a second.
    pub goodput: Option<f64>,
    /// Time to the first token.
    pub ttft_ms: Option<Latency>,
    /// Time for each later token.
    pub tpot_ms: Option<Latency>,
    /// Time to the end of a reply.
    pub e2e_ms: Option<Latency>,
}

/// How requests fared against one limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LimitAttainment {
    /// The requests that met it.
    pub met: u64,
    /// The others, with those that failed.
    pub missed: u64,
    /// The first, as a percentage of both.
    pub attainment_percent: f64,
}

/// A distribution of times in milliseconds. Percentiles are by nearest rank, within 0.1%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Latency {
    /// The mean, in milliseconds.
    pub mean: f64,
    /// The median, in milliseconds.
    pub p50: f64,
    /// The 90th percentile, in milliseconds.
    pub p90: f64,
    /// The 95th percentile, in milliseconds.
    pub p95: f64,
    /// The 99th percentile, in milliseconds.
    pub p99: f64,
    /// The longest, in milliseconds.
    pub max: f64,
}

/// The tokens of successful requests.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TokenCounts {
    /// Absent unless the server or a tokenizer counted every prompt.
    pub input: Option<u64>,
    /// Absent if an unstreamed reply was counted by neither.
    pub output: Option<u64>,
    /// The input tokens that the server said it had cached.
    pub cached: Option<u64>,
    /// Those, as a percentage of the input.
    pub cached_percent: Option<f64>,
    /// The input tokens that the workload asked for.
    pub asked_input: Option<u64>,
    /// The output tokens that the workload asked for.
    pub asked_output: Option<u64>,
    /// How many replies were counted by the server's `usage`, by the `tokenizer`, and by their `events`.
    pub counted_by: BTreeMap<String, u64>,
}

/// Requests and tokens per second.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rates {
    /// Requests.
    pub requests_per_second: f64,
    /// Input and output tokens together.
    pub tokens_per_second: Option<f64>,
    /// Output tokens alone.
    pub output_tokens_per_second: Option<f64>,
}

impl Rates {
    /// Output tokens a second, unless there were none, as with embeddings.
    pub(crate) fn written(self) -> Option<f64> {
        self.output_tokens_per_second.filter(|tokens| *tokens > 0.0)
    }
}

/// The latencies of `summary`, each as 51 values: the least, every second percentile, and the longest.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Spread {
    /// Time to the first token.
    pub ttft_ms: Vec<f64>,
    /// Time for each later token. Empty if every reply had one.
    pub tpot_ms: Vec<f64>,
}
