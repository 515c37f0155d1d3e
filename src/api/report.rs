//! A run's results, as `status` and `report.json` both hold them. What was not measured is absent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Basis, Comparison};

/// The version of the [`Report`] format that this build writes.
pub const REPORT_SCHEMA_VERSION: u32 = 1;

/// A run's results, of the stages that have finished.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub schema_version: Option<u32>,
    /// The verdict. Absent while the run lasts.
    pub outcome: Option<Outcome>,
    /// Why the run has that outcome, or what it is doing.
    pub message: Option<String>,
    /// The seed of the prompts and the schedule. As `workload.seed`, it repeats them.
    pub seed: Option<u64>,
    /// All stages and models together; of a search, its highest step that passed.
    pub summary: Option<Summary>,
    pub capacity: Option<Capacity>,
    pub basis: Option<Basis>,
    /// `ttftP95`, `tpotP95`, `e2eP95` and `goodput`, each beside the baseline's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub baseline: BTreeMap<String, Comparison>,
    /// Latency against throughput: a point for each of several stages, from the lightest load to the heaviest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<CurvePoint>,
    pub rows: Option<RowCounts>,
    /// Each stage, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageReport>,
    /// Each model, over the stages of `summary`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<ModelReport>,
    /// Up to three different messages for each class of failure.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failure_examples: BTreeMap<String, Vec<String>>,
    /// What a reader should know, though it does not change the outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The samples that the run gave for latency models.
    pub samples: Option<SampleCounts>,
}

/// A run's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[non_exhaustive]
pub enum Outcome {
    SloMet,
    Measured,
    SloMissed,
    Inconclusive,
    Aborted,
    Regressed,
}

impl Outcome {
    /// Whether the measurement can be trusted, whatever it says of the server.
    pub fn is_valid(self) -> bool {
        !matches!(self, Self::Inconclusive | Self::Aborted)
    }

    /// The exit code of a command that ends with this outcome. Only 0 lets a pipeline go on.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::SloMet | Self::Measured => 0,
            Self::SloMissed | Self::Regressed => 1,
            Self::Inconclusive | Self::Aborted => 3,
        }
    }
}

/// What a search found.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Capacity {
    /// The highest rate that met the SLO, in requests a second. Absent if `minRate` did not.
    pub rate: Option<f64>,
    /// What stood in the way of a higher one. Unless it is `Slo`, the server may take more.
    pub limited_by: LimitedBy,
    /// The model that missed its SLO at the next rate up. Absent if none had yet, but the queue was growing.
    pub model: Option<String>,
}

/// Why a search went no higher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum LimitedBy {
    Slo,
    MaxRate,
    Client,
}

/// One stage's throughput and latency.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CurvePoint {
    /// Its place in `stages`, from 1.
    pub stage: u32,
    pub requests_per_second: Option<f64>,
    pub output_tokens_per_second: Option<f64>,
    pub ttft_p50_ms: Option<f64>,
    pub ttft_p99_ms: Option<f64>,
    pub tpot_p50_ms: Option<f64>,
    pub tpot_p99_ms: Option<f64>,
    pub e2e_p50_ms: Option<f64>,
    pub e2e_p99_ms: Option<f64>,
    pub attainment_percent: Option<f64>,
}

/// What became of the rows of a dataset or a trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowCounts {
    /// The rows in the file: those used and those left out.
    pub read: u64,
    /// The rows that requests are made from.
    pub used: u64,
    /// The others, by reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, u64>,
}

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
    /// The 95% Wilson interval of the attainment. Only a guide, since queued requests are correlated.
    pub attainment_interval: Option<Interval>,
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
#[non_exhaustive]
pub struct RequestCounts {
    pub sent: u64,
    pub succeeded: u64,
    pub failed: u64,
    /// Those that succeeded within every limit of their model.
    pub good: u64,
}

/// The ends of a range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// How requests fared against one limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LimitAttainment {
    pub met: u64,
    pub missed: u64,
    pub attainment_percent: f64,
}

/// A distribution of times in milliseconds. Percentiles are by nearest rank, within 0.1%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Latency {
    pub mean: f64,
    pub p50: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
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
    pub requests_per_second: f64,
    /// Input and output tokens together.
    pub tokens_per_second: Option<f64>,
    pub output_tokens_per_second: Option<f64>,
}

/// One stage's results.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StageReport {
    /// The rate that was asked for.
    pub rate: Option<f64>,
    /// The concurrency that was asked for.
    pub concurrency: Option<u32>,
    /// The requests that were sent, per second.
    pub achieved_rate: Option<f64>,
    /// Of a search's step: whether it met the SLO, with no queue growing. Absent if the client could not keep up.
    pub slo_met: Option<bool>,
    pub summary: Summary,
    pub models: Vec<StageModelReport>,
    pub server: Option<ServerSide>,
    /// For the batching advisor: how a rate that was held for a duration stood at its end.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outcome_values: BTreeMap<String, f64>,
    /// For the batching advisor: the servers' scheduling.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub telemetry: BTreeMap<String, f64>,
}

/// What the servers' own metrics showed during a stage, whoever sent the requests. Absent unless every pod's were read.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerSide {
    /// How many were read.
    pub pods: u32,
    /// The requests in a pod's queue, on average.
    pub waiting_mean: f64,
    /// The most that were seen in any pod's queue.
    pub waiting_max: u32,
    /// The requests in a pod's batch, on average.
    pub running_mean: f64,
    /// The use of a pod's KV cache, on average.
    pub kv_usage_mean_percent: f64,
    /// The most use that was seen of any pod's KV cache.
    pub kv_usage_max_percent: f64,
    /// The requests that were put back in a queue for lack of KV cache.
    pub preemptions: Option<u64>,
    /// The prompt tokens that came from the prefix cache.
    pub cache_hit_percent: Option<f64>,
}

/// One model's results in one stage.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StageModelReport {
    pub name: String,
    pub sent: u64,
    pub attainment_percent: Option<f64>,
}

/// One model's results over all stages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelReport {
    pub name: String,
    pub summary: Summary,
}

/// How many successful requests gave a sample.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampleCounts {
    pub taken: u64,
    pub dropped: u64,
    /// The commonest reason for dropping one.
    pub reason: Option<String>,
}
