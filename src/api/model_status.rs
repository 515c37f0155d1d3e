//! What a LatencyModel reports.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{EngineStatus, ReplicaPlan, is_default, never_observed};

/// The published model, and the state of training.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LatencyModelStatus {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "never_observed")]
    pub observed_generation: i64,
    /// `Ready` while a model is published and, if asked, served; `Trained`, `Stale` and `Warning`; `Reconciling` and `Stalled` for GitOps tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
    /// What happened last, or what is awaited.
    pub message: Option<String>,
    /// When the published model was trained.
    pub trained_at: Option<Time>,
    /// How many samples it was trained on.
    pub samples: Option<u64>,
    pub scores: Option<Scores>,
    pub engine: Option<EngineStatus>,
    pub plan: Option<ReplicaPlan>,
    /// The ConfigMap that holds it.
    pub config_map: Option<String>,
    /// Its number in `history`.
    pub version: Option<u32>,
    /// For the endpoint picker's `PREDICTION_SERVER_URL` and `TRAINING_SERVER_URL`. Absent until its Service exists.
    #[serde(rename = "predictorURL")]
    pub predictor_url: Option<String>,
    /// The models that `publish.pin` can go back to, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<KeptModel>,
    pub subject: Option<Subject>,
    pub calibration: Option<CalibrationStatus>,
}

/// A model that was published, in a ConfigMap of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KeptModel {
    /// Its number, for `publish.pin`.
    pub version: u32,
    /// The ConfigMap that holds it.
    pub config_map: String,
    /// When it was trained.
    pub trained_at: Time,
    /// How many samples it was trained on.
    pub samples: u64,
}

/// What is being modelled. Samples from before each of its times are not used.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Subject {
    /// The fingerprint of the server's pods, and their environment if it is not the first; or its URL.
    pub server: Option<String>,
    /// The first hash of the pods' variables and init containers that was seen. Samples with none are taken to be of it.
    pub first_environment: Option<String>,
    /// The roles of the target's pods, if they split requests between them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mixed_roles: Vec<String>,
    /// When that server was first seen.
    pub server_since: Option<Time>,
    /// The spec's `revision`.
    pub revision: Option<String>,
    /// When that last changed.
    pub revised_at: Option<Time>,
    /// The last drift that was found, and the newest sample before it.
    pub drift: Option<String>,
    pub drifted_at: Option<Time>,
}

/// The latest calibration.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CalibrationStatus {
    /// The value of the label `inferslo.dev/calibration` on its runs.
    pub id: String,
    /// How many runs it has started.
    pub rounds: u32,
    /// Whether it will start no more.
    pub complete: bool,
    /// How many calibrations failed just before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retries: u32,
    /// When another begins, since changes of the pods cut this one short too often.
    pub retry_at: Option<Time>,
    /// The last value of the annotation `inferslo.dev/rerun`.
    pub rerun: Option<String>,
    /// Whether that annotation has been removed since. Adding it again then starts a calibration.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rerun_removed: bool,
}

/// A model's errors on blocks of time that were held out of its training.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Scores {
    pub ttft: Option<Score>,
    pub tpot: Option<Score>,
}

/// The errors of one latency's estimates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Score {
    /// The median estimate's mean absolute percentage error.
    pub mape_percent: f64,
    /// The median estimate's mean absolute error.
    pub mae_ms: f64,
    /// The quantile estimate's mean pinball loss.
    pub pinball_ms: f64,
    /// The percentage of requests that took no longer than the quantile estimate.
    pub coverage_percent: f64,
}
