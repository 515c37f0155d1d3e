//! What a report says of its run, for a reader who does not have the manifest.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::is_default;

/// What was run, and when. Its texts are for people, and their wording may change.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct About {
    /// When the run started.
    pub date: Option<Time>,
    /// Where the load went.
    pub target: String,
    /// The images of the target's pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// How many pods were serving, if that is known.
    pub replicas: Option<u32>,
    /// The prompts and replies.
    pub workload: String,
    /// The stages.
    pub load: String,
    /// Whether any reply came from `inferslo sim`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub simulated: bool,
}

/// What the good tokens of a run's `summary` cost.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cost {
    /// Of one replica.
    pub price_per_hour: f64,
    pub replicas: u32,
    /// Absent if no request was good, or its tokens were not counted.
    pub per_million_good_output_tokens: Option<f64>,
    /// Input and output together.
    pub per_million_good_tokens: Option<f64>,
    /// Of several stages, the one whose good output tokens cost least among those that met the SLO, and that cost.
    pub cheapest_stage: Option<u32>,
    pub in_cheapest_stage: Option<f64>,
}
