//! A run's results, as `status` and `report.json` both hold them. What was not measured is absent.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    About, Basis, BlockFigures, Comparison, ConversationFigures, Cost, Diagnosis, EngineLimits, Forecast, PodsReport,
    RepeatFigures, Spread, Summary, TurnFigures, is_default,
};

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
    /// Only in the report of `inferslo forecast`.
    #[schemars(skip)]
    pub forecast: Option<Forecast>,
    /// The causes of a miss, or of a search's going no higher, likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnosis: Vec<Diagnosis>,
    pub about: Option<About>,
    /// The seed of the prompts and the schedule. As `workload.seed`, it repeats them. Under a baseline, the text is fresh even so.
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
    /// What each model was held to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objectives: Vec<ModelObjective>,
    pub spread: Option<Spread>,
    /// The requests of `summary` in ten parts, each with a tenth of every stage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<BlockFigures>,
    /// Each repeat that has finished, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<RepeatFigures>,
    /// The run over time, in at most 120 points. The pauses between stages are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<TimelinePoint>,
    pub rows: Option<RowCounts>,
    /// Each stage, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageReport>,
    /// Where requests are turns of conversations: each turn's figures, over all stages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<TurnFigures>,
    pub conversations: Option<ConversationFigures>,
    pub pods: Option<PodsReport>,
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
    /// Only where a command was given a price.
    #[schemars(skip)]
    pub cost: Option<Cost>,
    /// Only where a command asked the server for them.
    #[schemars(skip)]
    pub server_limits: Option<EngineLimits>,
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
    /// The highest rate that met the SLO and kept to it in a longer hold, in requests a second. Absent if `minRate` did not.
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
    /// Successful requests a second.
    pub requests_per_second: Option<f64>,
    /// Their output tokens a second.
    pub output_tokens_per_second: Option<f64>,
    /// The median time to the first token.
    pub ttft_p50_ms: Option<f64>,
    /// Its 99th percentile.
    pub ttft_p99_ms: Option<f64>,
    /// The median time for each later token.
    pub tpot_p50_ms: Option<f64>,
    /// Its 99th percentile.
    pub tpot_p99_ms: Option<f64>,
    /// The median time to the end of a reply.
    pub e2e_p50_ms: Option<f64>,
    /// Its 99th percentile.
    pub e2e_p99_ms: Option<f64>,
    /// Good requests as a percentage of those sent.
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
    /// The first few rows that cannot be sent, each with its place and its cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsendable: Vec<String>,
    /// The rows that are used and bring images.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with_images: u64,
    /// Fields of the rows that are not sent, though they may shape a request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_fields: Vec<String>,
    /// Whether a trace's times were taken as milliseconds with nothing in the file to confirm it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub time_unit_assumed: bool,
    /// What else in the file could be read in two ways.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
    /// A hash of what the rows say, however the file was saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

/// One stage's results.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StageReport {
    /// The rate that was asked for.
    pub rate: Option<f64>,
    /// Of a ramp: the rate that it ended at.
    pub ramp_to: Option<f64>,
    /// The concurrency that was asked for.
    pub concurrency: Option<u32>,
    /// The requests that were sent, per second.
    pub achieved_rate: Option<f64>,
    /// Where it starts in `timeline`.
    pub start_seconds: Option<f64>,
    /// The time that its rates are taken over.
    pub window_seconds: Option<f64>,
    /// Of a search's step: whether it met the SLO, with no queue growing. Absent if the client could not keep up.
    pub slo_met: Option<bool>,
    /// Of a search's step: whether it is a longer hold, to confirm a rate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hold: bool,
    /// Under `load.repeats`: the repeat that it is part of, from 1.
    pub repeat: Option<u32>,
    pub summary: Summary,
    /// Each model's part.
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
    /// The model's name.
    pub name: String,
    /// Its requests.
    pub sent: u64,
    /// Good requests as a percentage of those sent.
    pub attainment_percent: Option<f64>,
}

/// One model's results over all stages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelReport {
    /// The model's name.
    pub name: String,
    pub summary: Summary,
}

/// How many successful requests gave a sample.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampleCounts {
    /// Those that did.
    pub taken: u64,
    /// Those that did not.
    pub dropped: u64,
    /// The commonest reason for dropping one.
    pub reason: Option<String>,
}

/// One model's limits, with the run's own and the defaults filled in.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelObjective {
    /// Its name.
    pub model: String,
    /// The longest time to the first token.
    pub ttft_ms: Option<f64>,
    /// The longest mean time for each later token.
    pub tpot_ms: Option<f64>,
    /// The longest time to the end of a reply.
    pub e2e_ms: Option<f64>,
    /// The share of requests that had to be good. Absent if the verdict did not depend on it.
    pub attainment_percent: Option<f64>,
}

/// The means from one time to the next point's.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TimelinePoint {
    /// The time, from the start of the first stage.
    pub seconds: f64,
    /// The share of the requests sent then that were good.
    pub good_percent: Option<f64>,
    /// Their time to the first token.
    pub ttft_mean_ms: Option<f64>,
    /// The requests in a pod's queue.
    pub waiting: Option<f64>,
    /// The use of a pod's KV cache.
    pub kv_usage_percent: Option<f64>,
}
