//! The TuningStudy resource.

use std::time::Duration;

use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    ApiKey, Arrival, BenchmarkRunSpec, Load, ModelShare, OBJECT_NAME, PodOptions, Protocol, Slo, Span, Stage, Target,
    TokenizerSource, TuningStudyStatus, Workload, is_default, longer_than_zero, rule, workload::HAS_REPLIES, yes,
};

/// The advisor's ridge penalty, unless it is told another.
pub const DEFAULT_REGULARIZATION: f64 = 1.0;
/// How many standard deviations the advisor's bounds lie from its mean, unless it is told otherwise.
pub const DEFAULT_Z: f64 = 1.0;
/// The least gain that counts, as a fraction of the requests offered, unless the advisor is told another.
pub const DEFAULT_MARGIN: f64 = 0.02;

/// What to tune, and under which load. A change starts a new study, unless it is to `output`, `pod` or `startTimeout`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(
    group = "inferslo.dev",
    version = "v1alpha1",
    kind = "TuningStudy",
    plural = "tuningstudies",
    namespaced,
    status = "TuningStudyStatus",
    shortname = "study",
    category = "inferslo",
    derive = "PartialEq",
    doc = "Tries batching limits on copies of a vLLM Deployment, and recommends the best.",
    printcolumn(name = "State", type_ = "string", json_path = ".status.conditions[?(@.type==\"Complete\")].reason"),
    printcolumn(name = "Seqs", type_ = "integer", json_path = ".status.recommendation.maxNumSeqs"),
    printcolumn(name = "Tokens", type_ = "integer", json_path = ".status.recommendation.maxNumBatchedTokens"),
    printcolumn(name = "Gain", type_ = "number", json_path = ".status.recommendation.effect"),
    printcolumn(name = "Confident", type_ = "boolean", json_path = ".status.recommendation.confident"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule("has(self.slo.ttft) && has(self.slo.tpot)", "slo needs ttft and tpot, between which batching trades"))]
#[x_kube(validation = rule(HAS_REPLIES, "workload needs outputTokens, and takes no batch"))]
#[x_kube(validation = rule("!has(self.workload.images) || (has(self.chat) && self.chat)", "workload.images needs chat: true"))]
#[x_kube(validation = rule("!has(self.workload.trace)", "a study needs a rate, so workload.trace cannot be used"))]
#[non_exhaustive]
pub struct TuningStudySpec {
    pub deployment: Original,
    /// The limits that the server runs with, for each flag that its arguments lack. One that is not tuned may be left out.
    pub current: Option<CurrentLimits>,
    pub candidates: Candidates,
    /// The most trials, with that of the current setting and those that fail.
    #[serde(default = "ten")]
    #[schemars(range(min = 2, max = 50))]
    pub max_trials: u32,
    /// Calls the chat API in place of completions. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub chat: bool,
    pub api_key: Option<ApiKey>,
    /// As in a BenchmarkRun. Default: the first that the server lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub models: Vec<ModelShare>,
    pub tokenizer: Option<TokenizerSource>,
    pub workload: Workload,
    pub load: TrialLoad,
    pub slo: Slo,
    #[serde(default)]
    pub advisor: Advisor,
    /// ConfigMaps in this namespace with earlier trials to learn from. Every key of each is read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub history: Vec<HistorySource>,
    pub output: Option<StudyOutput>,
    /// How long a copy may take to be Ready. Default: 20m.
    #[x_kube(validation = longer_than_zero())]
    pub start_timeout: Option<Span>,
    pub pod: Option<PodOptions>,
}

impl TuningStudySpec {
    /// The run that measures the copy at `url`, held to the rules of any other.
    pub(crate) fn trial(&self, url: &str, seed: u64) -> anyhow::Result<BenchmarkRunSpec> {
        let TrialLoad { rate, duration, arrival, warmup, request_timeout, max_send_lag } = self.load;
        let target = Target {
            protocol: if self.chat { Protocol::OpenAIChat } else { Protocol::OpenAICompletions },
            api_key: self.api_key.clone(),
            ..Target::at(url)
        };
        let defaults = Load::default();
        let load = Load {
            stages: vec![Stage { rate: Some(rate), duration: Some(duration), ..Stage::BLANK }],
            arrival: arrival.unwrap_or(defaults.arrival),
            warmup,
            request_timeout: request_timeout.unwrap_or(defaults.request_timeout),
            max_send_lag: max_send_lag.unwrap_or(defaults.max_send_lag),
            ..defaults
        };
        let workload = Workload { seed: self.workload.seed.or(Some(seed)), ..self.workload.clone() };
        let spec = BenchmarkRunSpec {
            models: self.models.clone(),
            tokenizer: self.tokenizer.clone(),
            load,
            // A trial near its target is as much use to a study as any other.
            slo: Some(Slo { confidence_percent: None, ..self.slo.clone() }),
            pod: self.pod.clone(),
            ..BenchmarkRunSpec::new(target, workload)
        };
        Ok(super::parse::<super::BenchmarkRun>(&serde_json::to_value(super::BenchmarkRun::new("trial", spec))?)?.spec)
    }

    pub(crate) fn start_timeout(&self) -> Span {
        self.start_timeout.unwrap_or(Span(Duration::from_mins(20)))
    }

    /// Without the settings whose change starts no study.
    pub(crate) fn measured(&self) -> Self {
        Self { output: None, pod: None, start_timeout: None, ..self.clone() }
    }
}

/// The Deployment to copy. It is never written to.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Original {
    /// Its name, in this namespace.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// The container that runs vLLM. Default: the only one, or the only one with either flag.
    #[schemars(length(max = 63))]
    pub container: Option<String>,
    /// The port of vLLM's API. Default: that of `--port`, else of the readiness probe, else 8000.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// The pod annotations that a copy keeps, each a name or the start of one, besides those for networks and GCS volumes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 317)))]
    pub keep_annotations: Vec<String>,
}

/// vLLM's defaults depend on its version and on the GPU, so they are not guessed.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CurrentLimits {
    /// The most requests in a batch.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub max_num_seqs: Option<u32>,
    /// The most tokens in a step.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub max_num_batched_tokens: Option<u32>,
}

/// The values to try, in any pair that has no fewer tokens than sequences. A flag with no list stays as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = rule(
    "has(self.maxNumSeqs) || has(self.maxNumBatchedTokens)",
    "set maxNumSeqs, maxNumBatchedTokens or both",
))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Candidates {
    /// For `--max-num-seqs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16), inner(range(min = 1, max = 100_000_000)))]
    pub max_num_seqs: Vec<u32>,
    /// For `--max-num-batched-tokens`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16), inner(range(min = 1, max = 100_000_000)))]
    pub max_num_batched_tokens: Vec<u32>,
}

/// The load of each trial, on one replica.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TrialLoad {
    /// Requests a second.
    #[schemars(range(min = 0.001, max = 100_000))]
    pub rate: f64,
    /// How long to send for. A request that is still open then is not good, so make it many times a request's length.
    #[x_kube(validation = longer_than_zero())]
    pub duration: Span,
    /// How the sends are spaced. Default: `Poisson`.
    pub arrival: Option<Arrival>,
    /// How long to apply the load before measuring. Default: no warm-up.
    pub warmup: Option<Span>,
    /// How long a request may take. Default: 2m.
    #[x_kube(validation = longer_than_zero())]
    pub request_timeout: Option<Span>,
    /// How late the load pod may be, at p99, before a trial is inconclusive. Default: 100ms.
    #[x_kube(validation = longer_than_zero())]
    pub max_send_lag: Option<Span>,
}

/// The model that picks the next trial where the engine does not fit the server.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Advisor {
    /// Whether it also learns from the server's metrics.
    #[serde(default = "yes")]
    pub telemetry: bool,
    /// The ridge penalty. Default: 1.
    #[schemars(range(min = 0.001, max = 1_000_000))]
    pub regularization: Option<f64>,
    /// How many standard deviations its bounds lie from its mean. Default: 1.
    #[schemars(range(min = 0, max = 100))]
    pub z: Option<f64>,
    /// The least gain that is worth a change, as a fraction of the requests offered. Default: 0.02.
    #[schemars(range(min = 0, max = 1))]
    pub margin: Option<f64>,
}

impl Default for Advisor {
    fn default() -> Self {
        Self { telemetry: true, regularization: None, z: None, margin: None }
    }
}

/// Earlier trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HistorySource {
    /// The ConfigMap's name. If it is this study's own `output.configMap`, it need not exist yet.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub config_map: String,
}

/// Where the trials are kept for later studies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StudyOutput {
    /// A ConfigMap that outlives the study. Each study adds a key to it.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub config_map: String,
}

fn ten() -> u32 {
    10
}
