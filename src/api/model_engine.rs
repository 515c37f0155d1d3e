//! What a LatencyModel tells its model of the engine, and what it reports of it.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{FileSource, Load, Routing, Slo, Workload, rule, workload::HAS_REPLIES};

/// The traffic to fit the quantile to, as in a BenchmarkRun. It is simulated, and never sent.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "!has(self.load.search) && has(self.load.stages) != has(self.workload.trace)",
    "set exactly one of load.stages and workload.trace, and no load.search",
))]
#[x_kube(validation = rule(
    "has(self.slo) || !(has(self.pricePerHour) || has(self.routing))",
    "pricePerHour and routing are for a plan, which needs slo",
))]
#[x_kube(validation = rule(HAS_REPLIES, "workload needs outputTokens, and takes no batch"))]
#[x_kube(validation = rule(
    "!has(self.workload.images) && !has(self.load.hangUp)",
    "a model of the engine knows nothing of workload.images or load.hangUp",
))]
#[non_exhaustive]
pub struct Traffic {
    pub workload: Workload,
    #[serde(default)]
    pub load: Load,
    /// How many pods share the load. Default: as many as the target has at each training, or 1 without a target.
    #[schemars(range(min = 1, max = 10_000))]
    pub pods: Option<u32>,
    /// With it, `status.plan` has the replicas that the traffic needs.
    pub slo: Option<Slo>,
    /// Of one replica, for the plan's costs.
    #[schemars(range(min = 0, max = 1_000_000_000))]
    pub price_per_hour: Option<f64>,
    /// How the plan's requests are spread over replicas. Default: `Random`, as behind a Service.
    pub routing: Option<Routing>,
}

impl Traffic {
    /// That of its dataset or trace.
    pub(crate) fn file(&self) -> Option<&FileSource> {
        let Workload { dataset, trace, .. } = &self.workload;
        dataset.as_ref().map(|dataset| &dataset.file).or(trace.as_ref().map(|trace| &trace.file))
    }
}

/// The server's settings, in place of what it says. One that neither gives is inferred, or taken as vLLM's default.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EngineLimits {
    /// The most requests in a batch.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub max_num_seqs: Option<u32>,
    /// The most tokens computed in a step.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub max_num_batched_tokens: Option<u32>,
    /// The size of one pod's KV cache.
    #[schemars(range(min = 16, max = u32::MAX))]
    pub kv_cache_tokens: Option<u32>,
    /// Whether a step is planned while the one before it runs.
    pub async_scheduling: Option<bool>,
}

/// The model of the engine that was fitted for the published model. Absent if no source was a run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EngineStatus {
    /// Whether the model was trained with it. Only then does the ConfigMap have `engine.json`.
    pub used: bool,
    /// Why it was left out.
    pub message: Option<String>,
    pub error_percent: Option<EngineErrors>,
    /// What its runs could not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<String>,
}

/// The engine's median error in a run's figures, on runs that were held out if there were several.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EngineErrors {
    /// In the median time to the first token.
    pub ttft_p50: Option<f64>,
    /// In its 90th percentile.
    pub ttft_p90: Option<f64>,
    /// In the median time for each later token.
    pub tpot_p50: Option<f64>,
    /// In its 90th percentile.
    pub tpot_p90: Option<f64>,
    /// In requests a second.
    pub throughput: Option<f64>,
}
