//! The LatencyModel resource.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    EngineLimits, FileSource, LatencyModelStatus, MAX_TOKENS, OBJECT_NAME, PodOptions, Span, Target, TokenizerSource,
    Traffic, rule,
};

/// The quantile that a model estimates unless told otherwise.
pub const DEFAULT_QUANTILE: f64 = 0.9;

/// What to learn from, and where to publish. Any change trains the model again.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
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
    printcolumn(name = "Stale", type_ = "string", json_path = ".status.conditions[?(@.type==\"Stale\")].status"),
    printcolumn(name = "Samples", type_ = "integer", json_path = ".status.samples"),
    printcolumn(name = "TTFT-MAPE", type_ = "number", json_path = ".status.scores.ttft.mapePercent"),
    printcolumn(name = "TPOT-MAPE", type_ = "number", json_path = ".status.scores.tpot.mapePercent"),
    printcolumn(name = "ConfigMap", type_ = "string", json_path = ".status.configMap"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule("has(self.target) || !has(self.sources.calibration)", "sources.calibration needs a target"))]
#[x_kube(validation = rule(
    "has(self.predictor) || !has(self.sources.endpointPicker)",
    "sources.endpointPicker needs a predictor, which the picker posts its samples to",
))]
#[x_kube(validation = rule(
    "!self.publish.llmdJoblib || self.algorithm in ['Auto', 'BoostedTrees']",
    "publish.llmdJoblib needs the algorithm Auto or BoostedTrees",
))]
#[x_kube(validation = rule(
    "!has(self.sources.calibration) || !has(self.target) || !has(self.target.stream) || self.target.stream",
    "sources.calibration needs streamed replies",
))]
#[x_kube(validation = rule(
    "!has(self.sources.calibration) || !has(self.target) || \
     !(self.target.protocol in ['OpenAIResponses', 'AnthropicMessages', 'OpenAIEmbeddings'])",
    "that protocol gives no samples, so calibrate with OpenAIChat or OpenAICompletions",
))]
#[non_exhaustive]
pub struct LatencyModelSpec {
    /// The servers that are modelled. It is needed to calibrate, and to notice that they have changed.
    pub target: Option<Target>,
    /// Free text. Changing it discards the samples, other than those of files.
    #[schemars(length(max = 256))]
    pub revision: Option<String>,
    pub sources: Sources,
    pub traffic: Option<Traffic>,
    pub limits: Option<EngineLimits>,
    #[serde(default)]
    pub algorithm: Algorithm,
    #[serde(default)]
    pub objective: Objective,
    /// The quantile to estimate beside the median.
    #[serde(default = "default_quantile")]
    #[schemars(range(min = 0.5, max = 0.999))]
    pub quantile: f64,
    /// Gives each quarter of the prefix score equal weight in the TTFT model, however few samples it has.
    #[serde(default)]
    pub weight_by_prefix_bucket: bool,
    #[serde(default)]
    pub gate: Gate,
    #[serde(default)]
    pub publish: Publish,
    pub predictor: Option<Predictor>,
    pub pod: Option<PodOptions>,
}

impl LatencyModelSpec {
    /// What is wrong with it that its schema cannot say.
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        self.sources
            .calibration
            .iter()
            .try_for_each(|calibration| calibration.latest_tick(Timestamp::UNIX_EPOCH).map(drop))?;
        ensure!(
            self.sources.files.iter().all(|file| file.path.is_none()),
            "spec.sources.files: use configMap, pvc or url, not path"
        );
        ensure!(
            self.traffic.iter().filter_map(Traffic::file).all(|file| file.path.is_none()),
            "spec.traffic.workload: use configMap, pvc or url, not path"
        );
        Ok(())
    }
}

/// How to fit a latency. `Auto` takes whichever does best on held-out time.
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
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Algorithm {
    #[default]
    Auto,
    BoostedTrees,
    BayesianRidge,
    Ridge,
}

impl Algorithm {
    /// Only trees can be written for llm-d's server.
    pub(crate) fn exportable_if(self, exported: bool) -> Self {
        if exported && self == Self::Auto { Self::BoostedTrees } else { self }
    }
}

/// The estimate that the gateway gets.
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
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Objective {
    #[default]
    Quantile,
    Median,
}

/// Where samples come from, in any mix.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "has(self.runs) || has(self.calibration) || has(self.endpointPicker) || (has(self.files) && self.files.size() > 0)",
    "name a source, such as runs",
))]
#[non_exhaustive]
pub struct Sources {
    /// BenchmarkRuns in this namespace. Each that ends with a valid measurement trains the model again.
    pub runs: Option<RunSelector>,
    pub calibration: Option<Calibration>,
    pub endpoint_picker: Option<EndpointPicker>,
    /// JSON lines or tables, in the gateway's columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub files: Vec<FileSource>,
}

/// Runs of the model's own, on servers that are otherwise idle.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Calibration {
    /// How long the runs may take together.
    #[serde(default = "ten_minutes")]
    #[x_kube(validation = rule("duration(self) >= duration('5s')", "must be at least 5s"))]
    pub budget: Span,
    /// The model that requests name. Default: the first that the server lists.
    #[schemars(length(min = 1, max = 256))]
    pub model: Option<String>,
    pub tokenizer: Option<TokenizerSource>,
    /// The longest prompt to send.
    #[serde(default = "default_max_input_tokens")]
    #[schemars(range(min = 64, max = MAX_TOKENS))]
    pub max_input_tokens: u32,
    /// The longest reply to ask for. Replies average 5/8 of it, and should be like your traffic's. Default: `400`.
    #[schemars(range(min = 2, max = MAX_TOKENS))]
    pub max_output_tokens: Option<u32>,
    /// When to calibrate again: a cron expression of five fields, in UTC.
    #[schemars(length(max = 100))]
    pub schedule: Option<String>,
}

impl Calibration {
    /// In Unix seconds.
    pub(crate) fn latest_tick(&self, now: Timestamp) -> anyhow::Result<Option<i64>> {
        let Some(schedule) = &self.schedule else { return Ok(None) };
        let cron = schedule.parse::<croner::Cron>().context("spec.sources.calibration.schedule")?;
        let now = chrono::DateTime::from_timestamp(now.as_second(), 0);
        Ok(now.and_then(|now| cron.find_previous_occurrence(&now, true).ok()).map(|tick| tick.timestamp()))
    }
}

/// The samples that the gateway's endpoint picker posts to the predictor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EndpointPicker {
    /// Your word that the picker has `streamingMode: true`.
    #[x_kube(validation = rule("self", "without streamingMode, the picker reports a whole request's time as its TTFT"))]
    pub streaming_mode: bool,
    /// How long to gather samples before training again. For a first model, it is a minute at most.
    #[serde(default = "ten_minutes")]
    pub retrain_after: Span,
}

/// A Deployment that answers the endpoint picker, behind the Service that `status.predictorURL` names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Predictor {
    /// How many pods serve the model.
    #[schemars(range(min = 1, max = 64))]
    pub replicas: u32,
    pub when_stale: WhenStale,
}

impl Default for Predictor {
    fn default() -> Self {
        Self { replicas: 1, when_stale: WhenStale::Serve }
    }
}

/// `Refuse` answers 503 while the model is stale, and the gateway then routes without predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum WhenStale {
    Serve,
    Refuse,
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
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Gate {
    /// The fewest samples to train on.
    #[schemars(range(min = 10, max = 100_000))]
    pub min_samples: u64,
    /// The fewest in each quarter of the prefix score.
    #[schemars(range(max = 100_000))]
    pub min_samples_per_prefix_bucket: Option<u64>,
    /// The highest held-out MAPE, of TTFT and of TPOT. Default: no limit.
    #[schemars(range(min = 0))]
    pub max_error_percent: Option<f64>,
}

impl Default for Gate {
    fn default() -> Self {
        Self { min_samples: 200, min_samples_per_prefix_bucket: None, max_error_percent: None }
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
    /// Adds `ttft.joblib` and `tpot.joblib`, which llm-d's own prediction server loads.
    #[serde(default)]
    pub llmd_joblib: bool,
    /// A version from `status.history` to publish in place of the newest. Nothing is trained while it is set.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub pin: Option<u32>,
}

fn default_quantile() -> f64 {
    DEFAULT_QUANTILE
}

fn default_max_input_tokens() -> u32 {
    4096
}

fn ten_minutes() -> Span {
    Span(Duration::from_secs(600))
}
