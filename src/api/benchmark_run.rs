//! The BenchmarkRun resource.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    Baseline, LastMiss, Load, Mode, OBJECT_NAME, Output, PastRun, PodOptions, Report, Span, Target, TargetStatus,
    Timeouts, TokenizerSource, Trigger, Triggers, Workload, is_default, longer_than_zero, never_observed, rule, yes,
};

/// Changing this annotation's value runs the benchmark again.
pub const RERUN_ANNOTATION: &str = "inferslo.dev/rerun";

/// What to measure. A change starts a new run and withdraws the old verdict, unless it is to `mode`, `suspend`,
/// `triggers`, `timeouts`, `historyLimit`, `output` or `pod`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(
    group = "inferslo.dev",
    version = "v1alpha1",
    kind = "BenchmarkRun",
    namespaced,
    status = "BenchmarkRunStatus",
    shortname = "bench",
    category = "inferslo",
    derive = "PartialEq",
    doc = "Loads a model server and says whether it met its SLO.",
    printcolumn(name = "Outcome", type_ = "string", json_path = ".status.outcome"),
    printcolumn(name = "Attainment", type_ = "number", json_path = ".status.summary.attainmentPercent"),
    printcolumn(name = "Goodput", type_ = "number", json_path = ".status.summary.goodput.requestsPerSecond"),
    printcolumn(name = "P99-TTFT-ms", type_ = "number", json_path = ".status.summary.ttftMs.p99"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "[has(self.load.stages), has(self.load.search), has(self.workload.trace)].exists_one(present, present)",
    "set exactly one of load.stages, load.search and workload.trace",
))]
#[x_kube(validation = rule(
    "!has(self.load.search) || (!has(self.models) || self.models.size() == 0 ? has(self.slo) : \
     self.models.exists(m, m.enforce && (!has(m.share) || double(m.share) > 0.0) && (has(self.slo) || has(m.slo))))",
    "load.search needs an slo that is enforced",
))]
#[x_kube(validation = rule(
    "!has(self.workload.trace) || self.load.arrival == 'Poisson'",
    "load.arrival does not apply to workload.trace",
))]
#[x_kube(validation = rule(
    "!has(self.target.stream) || self.target.stream || \
     ((!has(self.slo) || !(has(self.slo.ttft) || has(self.slo.tpot))) && \
     (!has(self.models) || self.models.all(m, !has(m.slo) || !(has(m.slo.ttft) || has(m.slo.tpot)))))",
    "with target.stream: false there is no ttft or tpot to limit; use slo.e2e",
))]
#[x_kube(validation = rule(
    "!has(self.models) || !(self.target.protocol in ['TGI', 'SGLang']) || \
     self.models.filter(m, !has(m.adapter) || !m.adapter).size() <= 1",
    "TGI and SGLang serve one base model; give the other models adapter: true",
))]
#[x_kube(validation = rule(
    "!has(self.models) || !self.target.protocol.startsWith('JetStream') || self.models.size() <= 1",
    "JetStream's requests name no model, so they cannot be split across models",
))]
#[x_kube(validation = rule(
    "!has(self.target.url) || !has(self.triggers) || !has(self.triggers.onRollout) || !self.triggers.onRollout",
    "triggers.onRollout needs a service or an inferencePool, since a url has no known pods",
))]
#[x_kube(validation = rule(
    "!has(self.baseline) || [self.baseline.maxRegressionPercent].all(most, \
     !has(self.load.search) || !(has(most.ttftP95) || has(most.tpotP95) || has(most.e2eP95)))",
    "two searches end at different rates, so baseline can limit only their goodput",
))]
#[x_kube(validation = rule(
    "!has(self.baseline) || [self.baseline.maxRegressionPercent].all(most, \
     !has(self.target.stream) || self.target.stream || !(has(most.ttftP95) || has(most.tpotP95)))",
    "with target.stream: false there is no ttft or tpot to hold against a baseline; use e2eP95",
))]
#[x_kube(validation = has_a_reply_length("random"))]
#[x_kube(validation = has_a_reply_length("sharedPrefix"))]
#[x_kube(validation = rule(
    "!has(self.workload.batch) || self.target.protocol == 'OpenAIEmbeddings'",
    "workload.batch applies only to target.protocol: OpenAIEmbeddings",
))]
#[x_kube(validation = rule(
    "self.target.protocol != 'OpenAIEmbeddings' || \
     ((!has(self.slo) || !(has(self.slo.ttft) || has(self.slo.tpot))) && \
     (!has(self.models) || self.models.all(m, !has(m.slo) || !(has(m.slo.ttft) || has(m.slo.tpot)))))",
    "an embedding has no slo.ttft or slo.tpot; use slo.e2e",
))]
#[x_kube(validation = rule(
    "self.target.protocol != 'OpenAIEmbeddings' || !has(self.baseline) || \
     !(has(self.baseline.maxRegressionPercent.ttftP95) || has(self.baseline.maxRegressionPercent.tpotP95))",
    "an embedding has no ttftP95 or tpotP95 to hold against a baseline; use e2eP95",
))]
#[x_kube(validation = rule(
    "self.target.protocol != 'OpenAIEmbeddings' || !has(self.workload.sharedPrefix) || \
     !has(self.workload.sharedPrefix.turns) || self.workload.sharedPrefix.turns == 1",
    "an embedding has no reply for workload.sharedPrefix.turns to go on from",
))]
#[x_kube(validation = rule(
    "!has(self.workload.batch) || !has(self.workload.trace)",
    "workload.batch does not apply to workload.trace, whose rows are whole requests",
))]
#[x_kube(validation = rule(
    "!has(self.workload.images) || self.target.protocol in ['OpenAIChat', 'OpenAIResponses', 'AnthropicMessages']",
    "workload.images needs a target.protocol with images: OpenAIChat, OpenAIResponses or AnthropicMessages",
))]
#[x_kube(validation = rule(
    "!has(self.load.hangUp) || has(self.load.hangUp.after) || \
     (self.target.protocol != 'OpenAIEmbeddings' && (!has(self.target.stream) || self.target.stream))",
    "a reply that is not streamed has no first token to hang up at; set load.hangUp.after",
))]
#[non_exhaustive]
pub struct BenchmarkRunSpec {
    /// Under `Gate`, `Ready` carries the verdict. Under `Monitor`, it only says that the run is set up. Default: `Gate`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// Stops a run in flight, and starts none. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// Free text. Change it in the commit that changes the server, to measure again.
    #[schemars(length(max = 256))]
    pub revision: Option<String>,
    pub target: Target,
    /// The models that requests are split across. Default: those of your log's rows, or else the first that the server lists.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    #[x_kube(validation = rule(
        "self.all(a, self.exists_one(b, b.name == a.name))",
        "a model name is repeated",
    ))]
    #[x_kube(validation = rule(
        "self.all(m, has(m.share)) || self.all(m, !has(m.share))",
        "give every model a share, or none",
    ))]
    #[x_kube(validation = rule(
        "self.size() == 0 || self.exists(m, !has(m.share)) || \
         [self.map(m, double(m.share)).sum()].all(total, total > 0.999999 && total < 1.000001)",
        "shares must sum to 1",
    ))]
    pub models: Vec<ModelShare>,
    pub tokenizer: Option<TokenizerSource>,
    pub workload: Workload,
    #[serde(default)]
    pub load: Load,
    pub slo: Option<Slo>,
    pub baseline: Option<Baseline>,
    pub output: Option<Output>,
    pub triggers: Option<Triggers>,
    pub timeouts: Option<Timeouts>,
    /// How many runs `status.history` lists. Default: 10.
    #[schemars(range(min = 1, max = 100))]
    pub history_limit: Option<u32>,
    pub pod: Option<PodOptions>,
}

fn has_a_reply_length(kind: &str) -> kube::core::Rule {
    let field = format!("self.workload.{kind}");
    rule(
        &format!("!has({field}) || has({field}.outputTokens) || self.target.protocol == 'OpenAIEmbeddings'"),
        &format!("spec.workload.{kind}.outputTokens is required, except for embeddings"),
    )
}

impl BenchmarkRunSpec {
    /// With every other field at its default.
    pub(crate) fn new(target: Target, workload: Workload) -> Self {
        let (mode, suspend, revision, models, tokenizer, load, slo) = Default::default();
        let (baseline, output, triggers, timeouts, history_limit, pod) = Default::default();
        Self {
            mode,
            suspend,
            revision,
            target,
            models,
            tokenizer,
            workload,
            load,
            slo,
            baseline,
            output,
            triggers,
            timeouts,
            history_limit,
            pod,
        }
    }

    /// Without the settings whose change starts no run.
    pub(crate) fn measured(&self) -> Self {
        let (mode, suspend, triggers, timeouts, history_limit, output, pod) = Default::default();
        Self { mode, suspend, triggers, timeouts, history_limit, output, pod, ..self.clone() }
    }

    /// By model. They need not sum to 1.
    pub(crate) fn shares(&self) -> Vec<f64> {
        let shares = self.models.iter().map(|model| model.share.unwrap_or(1.0));
        shares.chain(self.models.is_empty().then_some(1.0)).collect()
    }

    /// Whether the baseline is this run's own last pass, of which there may be none yet.
    pub(crate) fn is_its_own_baseline(&self) -> bool {
        let read = self.baseline.as_ref().and_then(|baseline| baseline.file.config_map.as_ref());
        read.is_some_and(|read| self.output.iter().any(|output| output.config_map.as_ref() == Some(&read.name)))
    }
}

/// A model and its part of the load.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[non_exhaustive]
pub struct ModelShare {
    /// The name that requests carry, of at most 256 bytes.
    #[schemars(length(min = 1, max = 256))]
    #[x_kube(validation = rule("size(bytes(self)) <= 256", "must be at most 256 bytes"))]
    pub name: String,
    /// Its fraction of the requests. Shares sum to 1, or are all left out and equal.
    #[schemars(range(min = 0, max = 1))]
    pub share: Option<f64>,
    /// Overrides the run's `slo`, field by field.
    pub slo: Option<Slo>,
    /// Whether the model counts towards the verdict. It is reported either way.
    #[serde(default = "yes")]
    pub enforce: bool,
    /// Overrides `target.objective`.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub objective: Option<String>,
    /// Whether it is a LoRA adapter, which TGI and SGLang must be told. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub adapter: bool,
}

/// The limits that a good request meets, and how many requests must be good.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Slo {
    /// The longest time to the first token.
    #[x_kube(validation = longer_than_zero())]
    pub ttft: Option<Span>,
    /// The longest mean time for each token after the first.
    #[x_kube(validation = longer_than_zero())]
    pub tpot: Option<Span>,
    /// The longest time to the end of the reply.
    #[x_kube(validation = longer_than_zero())]
    pub e2e: Option<Span>,
    /// The least percentage of requests that must succeed within every limit. Default: 95.
    #[schemars(range(min = 0, max = 100))]
    pub attainment_percent: Option<f64>,
    /// The fewest requests that a model is judged on. Default: 20.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub min_requests: Option<u64>,
    /// If set, a verdict is `Inconclusive` unless the attainment's interval at this confidence lies on one side of the target.
    #[schemars(range(min = 50, max = 99.99))]
    pub confidence_percent: Option<f64>,
}

/// The state of the latest run, and its report so far.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BenchmarkRunStatus {
    /// The generation that this status describes; -1 until the operator has seen the resource.
    #[serde(default = "never_observed")]
    pub observed_generation: i64,
    /// `Complete`, `SloMet`, `MeasurementValid`, `Saved` and `Uploaded`; `Ready`, `Reconciling` and `Stalled` for GitOps tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
    /// How many runs have been asked for, this one included.
    #[schemars(range(max = u32::MAX))]
    pub run: Option<u32>,
    /// A hash of what this run measures.
    pub spec_hash: Option<String>,
    /// The value of the annotation `inferslo.dev/rerun` that this run answers.
    pub observed_rerun: Option<String>,
    pub trigger: Option<Trigger>,
    /// What a scheduled run is doing. While it is set, the conditions and the report are still the last run's.
    pub progress: Option<String>,
    /// When this run was asked for.
    pub requested_at: Option<Time>,
    /// When its load pods were created.
    pub started_at: Option<Time>,
    /// When it got its outcome.
    pub completed_at: Option<Time>,
    pub target: Option<TargetStatus>,
    /// The folder of `output.bucket` that has this run's files.
    pub uploaded_to: Option<String>,
    /// The runs that have ended, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastRun>,
    pub last_miss: Option<LastMiss>,
    #[serde(flatten)]
    pub report: Report,
}
