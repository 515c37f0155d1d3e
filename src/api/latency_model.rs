//! The LatencyModel resource.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{OBJECT_NAME, never_observed};

/// The quantile that a model estimates unless told otherwise.
pub const DEFAULT_QUANTILE: f64 = 0.9;

/// What to learn from, and where to publish. Any change trains the model again.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource, JsonSchema)]
#[kube(
    group = "inferslo.dev",
    version = "v1alpha1",
    kind = "LatencyModel",
    namespaced,
    status = "LatencyModelStatus",
    shortname = "lm",
    category = "inferslo",
    derive = "PartialEq",
    doc = "Learns a model server's TTFT and TPOT, and publishes them as a ConfigMap.",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Samples", type_ = "integer", json_path = ".status.samples"),
    printcolumn(name = "TTFT-MAPE", type_ = "number", json_path = ".status.scores.ttft.mapePercent"),
    printcolumn(name = "TPOT-MAPE", type_ = "number", json_path = ".status.scores.tpot.mapePercent"),
    printcolumn(name = "ConfigMap", type_ = "string", json_path = ".status.configMap"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LatencyModelSpec {
    pub sources: Sources,
    /// The quantile to estimate beside the median.
    #[serde(default = "default_quantile")]
    #[schemars(range(min = 0.5, max = 0.999))]
    pub quantile: f64,
    #[serde(default)]
    pub gate: Gate,
    #[serde(default)]
    pub publish: Publish,
}

/// Where samples come from.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = super::rule("has(self.runs)", "name a source, such as runs"))]
#[non_exhaustive]
pub struct Sources {
    /// BenchmarkRuns in this namespace. Each that ends with a valid measurement trains the model again.
    pub runs: Option<RunSelector>,
}

/// A choice of BenchmarkRuns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunSelector {
    /// The labels that a run must have. With none, every run is chosen.
    #[serde(default)]
    pub match_labels: BTreeMap<String, String>,
}

/// What a model needs to be published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Gate {
    /// The fewest samples to train on.
    #[schemars(range(min = 10, max = 100_000))]
    pub min_samples: u64,
}

impl Default for Gate {
    fn default() -> Self {
        Self { min_samples: 200 }
    }
}

/// Where the model goes.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Publish {
    /// The ConfigMap to create and keep up to date. Default: `<name>-latency`.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub config_map: Option<String>,
}

/// The published model, and the state of training.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LatencyModelStatus {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "never_observed")]
    pub observed_generation: i64,
    /// `Ready` while a model is published; `Reconciling` and `Stalled` for GitOps tools.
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
    /// The ConfigMap that holds it.
    pub config_map: Option<String>,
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

fn default_quantile() -> f64 {
    DEFAULT_QUANTILE
}
