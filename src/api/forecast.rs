//! What an engine says of a run that was never sent, and of the replicas that it needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Diagnosis, EngineErrors, Outcome};

/// How requests are spread over replicas.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Routing {
    #[default]
    Random,
    LeastLoaded,
    PrefixAware,
}

/// Marks a report whose figures were simulated on an engine, and not measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Forecast {
    pub replicas: u32,
    pub routing: Routing,
    pub error_percent: EngineErrors,
    /// How much faster or slower than the engine the server may be.
    pub band_percent: f64,
    pub faster: BandEdge,
    pub slower: BandEdge,
}

/// The same run, on a server at one edge of the error band.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BandEdge {
    pub outcome: Option<Outcome>,
    pub attainment_percent: Option<f64>,
    pub goodput: Option<f64>,
    pub ttft_p95_ms: Option<f64>,
    pub tpot_p95_ms: Option<f64>,
    /// Of a search.
    pub capacity: Option<f64>,
}

/// The replicas that some traffic needs to meet its SLO, by a forecast.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplicaPlan {
    /// The answer in a sentence, or why there is none.
    pub message: String,
    /// The fewest that meet the SLO. Absent if no number does.
    pub replicas: Option<u32>,
    /// The same, if the server is faster than the engine by `bandPercent`.
    pub replicas_if_faster: Option<u32>,
    /// The same, if it is slower by as much.
    pub replicas_if_slower: Option<u32>,
    /// How far off the engine's speed may be.
    pub band_percent: Option<f64>,
    /// What `replicas` cost for an hour.
    pub cost_per_hour: Option<f64>,
    /// What a million output tokens then cost.
    pub cost_per_million_output_tokens: Option<f64>,
    /// What a million tokens cost, input and output together.
    pub cost_per_million_tokens: Option<f64>,
    pub binds: Option<Diagnosis>,
    pub autoscaler: Option<ScaleThreshold>,
    /// Each hour of a trace that is longer than one. A status has the first 168.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hours: Vec<HourPlan>,
    /// Why the answer may be further off than the band says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The means for each replica at which an autoscaler should add one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScaleThreshold {
    /// The requests that are running or waiting.
    pub in_flight: f64,
    /// Those that are running.
    pub running: f64,
}

/// The replicas for one hour of a trace.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HourPlan {
    /// From 1.
    pub hour: u32,
    /// Its requests.
    pub requests: u64,
    /// The fewest that meet the SLO in it. Absent if no number does.
    pub replicas: Option<u32>,
}
