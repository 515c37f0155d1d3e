//! What a TuningStudy has tried and found.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Outcome, ServerSide, Summary, is_default, never_observed};

/// The state of the latest study. An effect is a gain in good requests, as a fraction of those offered.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TuningStudyStatus {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "never_observed")]
    pub observed_generation: i64,
    /// `Complete` and `Saved`; `Ready`, `Reconciling` and `Stalled` for GitOps tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
    /// What it is doing, or what it found.
    pub message: Option<String>,
    /// How many studies have been asked for, this one included.
    #[schemars(range(max = u32::MAX))]
    pub study: Option<u32>,
    /// A hash of what this study measures.
    pub spec_hash: Option<String>,
    /// A hash of the pod template that is copied.
    pub template_hash: Option<String>,
    /// The seed of every trial's prompts and schedule.
    pub seed: Option<u64>,
    /// When it ended.
    pub completed_at: Option<Time>,
    /// In order. The first is of the current setting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trials: Vec<TrialStatus>,
    /// How well the engine fitted the trials at the latest choice, or why it was left out.
    pub engine: Option<String>,
    pub recommendation: Option<Recommendation>,
}

/// One setting, on one copy.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrialStatus {
    /// The most requests in a batch. Absent (0 in Rust) if it is neither tuned nor known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_num_seqs: u32,
    /// The most tokens in a step. Absent (0 in Rust) if it is neither tuned nor known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_num_batched_tokens: u32,
    pub state: TrialState,
    /// When it entered that state.
    pub since: Option<Time>,
    /// What it waits for, or why it has no measurement.
    pub message: Option<String>,
    /// The number, from 1, of the best trial when this one was chosen. Its effects are against that.
    pub against: Option<u32>,
    pub chosen_by: Option<Chooser>,
    pub predicted_effect: Option<PredictedEffect>,
    /// The effect that it had.
    pub measured_effect: Option<f64>,
    /// The requests that had ended well when the schedule did, as a fraction of those offered.
    pub good_fraction: Option<f64>,
    pub outcome: Option<Outcome>,
    pub summary: Option<Summary>,
    pub server: Option<ServerSide>,
    /// As in a BenchmarkRun's stage.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outcome_values: BTreeMap<String, f64>,
    /// As in a BenchmarkRun's stage.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub telemetry: BTreeMap<String, f64>,
}

/// `Failed` is the server's doing, and `Inconclusive` that of the cluster or the load pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[non_exhaustive]
pub enum TrialState {
    #[default]
    Pending,
    Starting,
    Running,
    Measured,
    Failed,
    Inconclusive,
}

impl TrialState {
    /// Whether it has yet to end.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Starting | Self::Running)
    }
}

/// What chose a trial's setting. Absent for the current setting, and for a second try.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[non_exhaustive]
pub enum Chooser {
    Engine,
    Advisor,
}

/// What the engine or the advisor expected. Absent while the advisor had too few trials to learn from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PredictedEffect {
    /// Over the engine's simulations, or the advisor's ensemble.
    pub mean: f64,
    /// The mean less `z` standard deviations, and less the engine's doubt of what no trial showed.
    pub lower: f64,
    /// The mean plus the same.
    pub upper: f64,
}

/// The best setting that was measured, or the current one if no other beat it by the margin.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recommendation {
    /// For `--max-num-seqs`. Absent (0 in Rust) if it is neither tuned nor known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_num_seqs: u32,
    /// For `--max-num-batched-tokens`. Absent (0 in Rust) if it is neither tuned nor known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_num_batched_tokens: u32,
    /// The number, from 1, of the trial that measured it.
    pub trial: u32,
    /// Its measured effect against the current setting. Absent if that could not be measured.
    pub effect: Option<f64>,
    /// Whether the study expects no candidate to be better by the margin.
    pub confident: bool,
    /// A JSON patch for the Deployment. Absent if nothing is to change, or if it would repeat a script, which may hold a key.
    pub patch: Option<String>,
}
