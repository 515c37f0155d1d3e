//! Why a run missed its SLO, and how each pod fared.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// One cause of a miss.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    pub cause: Cause,
    /// The stage that showed it, from 1.
    pub stage: u32,
    /// The pod that it is about, if it is about one.
    pub pod: Option<String>,
    /// What was measured that points to it.
    pub evidence: String,
    /// What to try.
    #[serde(rename = "try")]
    pub advice: String,
}

/// What stood in the way. `Unknown` if the evidence points to nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[non_exhaustive]
pub enum Cause {
    BatchLimit,
    KvCacheFull,
    ComputeBound,
    SlowWhenIdle,
    SlowPod,
    UnevenRouting,
    CacheMisses,
    Errors,
    OtherTraffic,
    Unknown,
}

/// Each pod in one stage: that of `diagnosis`, or else the last that counted. Absent unless there are several pods.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PodsReport {
    /// The stage, from 1.
    pub stage: u32,
    /// How many pods there were.
    pub count: u32,
    /// Slowest first. Of more than 16, only the 12 slowest and the 4 fastest.
    pub each: Vec<PodFigures>,
}

/// One pod's figures. Requests and latencies are by our records where the pod was called directly, and else by its metrics.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodFigures {
    /// Its name, or its address if it has none.
    pub name: String,
    /// The requests that it got.
    pub requests: Option<u64>,
    /// Those that failed. Only by our records.
    pub failed: Option<u64>,
    /// Good requests as a percentage of them. Only by our records.
    pub attainment_percent: Option<f64>,
    /// Their mean time to the first token.
    pub ttft_mean_ms: Option<f64>,
    /// Their mean time for each later token.
    pub tpot_mean_ms: Option<f64>,
    /// The requests in its queue, on average.
    pub waiting_mean: Option<f64>,
    /// The requests in its batch, on average.
    pub running_mean: Option<f64>,
    /// The most use that was seen of its KV cache.
    pub kv_usage_max_percent: Option<f64>,
    /// The prompt tokens that came from its prefix cache.
    pub cache_hit_percent: Option<f64>,
    /// The requests that it put back in its queue for lack of KV cache.
    pub preemptions: Option<u64>,
}

impl Diagnosis {
    /// For a message.
    pub(crate) fn in_words(&self) -> String {
        match self.cause {
            Cause::Unknown => format!("the cause is not known: {}", self.evidence),
            cause => format!("the likeliest cause is {cause}: {}", self.evidence),
        }
    }
}
