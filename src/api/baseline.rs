//! An earlier report that a run must not fall behind.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{FileSource, Range, rule};

/// An earlier report of the same workload, and how far behind it a run may fall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Baseline {
    /// A `report.json`. If it is in this run's own `output.configMap`, that need not exist yet.
    pub file: FileSource,
    pub max_regression_percent: RegressionLimits,
}

/// By how many percent each figure of the summary may be worse than the baseline's.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "has(self.ttftP95) || has(self.tpotP95) || has(self.e2eP95) || has(self.goodput)",
    "limit at least one figure",
))]
#[non_exhaustive]
pub struct RegressionLimits {
    /// The rise of the p95 time to the first token.
    #[schemars(range(min = 0))]
    pub ttft_p95: Option<f64>,
    /// The rise of the p95 time for each later token.
    #[schemars(range(min = 0))]
    pub tpot_p95: Option<f64>,
    /// The rise of the p95 time to the end of a reply.
    #[schemars(range(min = 0))]
    pub e2e_p95: Option<f64>,
    /// The fall of the good requests a second.
    #[schemars(range(min = 0, max = 100))]
    pub goodput: Option<f64>,
}

/// Hashes of what a report's figures depend on. Only reports that agree in them can be compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Basis {
    /// Of the requests and their schedule.
    pub workload: String,
    /// Of the limits that a good request meets, on which goodput also depends.
    pub limits: String,
    /// Of a dataset or a trace: as `workload`, but with the rows in place of the file's address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

/// One figure beside the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Comparison {
    /// The earlier figure, in milliseconds or requests a second.
    pub baseline: f64,
    /// This run's, in the same unit.
    pub measured: f64,
    /// How much worse it is. An improvement is negative.
    pub regression_percent: f64,
    /// The 99.8% interval of that percentage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Range>,
}
