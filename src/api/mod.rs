//! The `inferslo.dev/v1alpha1` resources.
//!
//! Every default and every rule is declared once, on these types. It reaches the API server through
//! [`crds`], and [`parse`] applies the same schema without a cluster.

mod about;
mod baseline;
mod benchmark_run;
mod conversations;
mod crd;
mod diagnosis;
mod file;
mod forecast;
mod latency_model;
mod length;
mod lifecycle;
mod load;
mod model_engine;
mod model_status;
mod output;
mod pod;
mod pod_fields;
mod recorded;
mod report;
mod span;
mod study_status;
mod summary;
mod target;
mod tuning_study;
mod validate;
mod workload;

// By name, so that nothing is released by accident.
pub use about::{About, Cost};
pub use baseline::{Baseline, Basis, Comparison, RegressionLimits};
pub use benchmark_run::{BenchmarkRun, BenchmarkRunSpec, BenchmarkRunStatus, ModelShare, RERUN_ANNOTATION, Slo};
pub use conversations::{ConversationFigures, TurnFigures};
pub use crd::crds;
pub use diagnosis::{Cause, Diagnosis, PodFigures, PodsReport};
pub use file::{ClaimFile, FileSource, HubRepo, KeyRef, TokenizerSource};
pub use forecast::{BandEdge, Forecast, HourPlan, ReplicaPlan, Routing, ScaleThreshold};
pub use latency_model::{
    Algorithm, Calibration, DEFAULT_QUANTILE, EndpointPicker, Gate, LatencyModel, LatencyModelSpec, Objective,
    Predictor, Publish, RunSelector, Sources, WhenStale,
};
pub use length::{Distribution, Length, MAX_TOKENS};
pub use lifecycle::{LastMiss, Mode, PastRun, Timeouts, Trigger, Triggers};
pub use load::{AbortOn, Arrival, HangUp, Load, Search, Stage};
pub use model_engine::{EngineErrors, EngineLimits, EngineStatus, Traffic};
pub use model_status::{CalibrationStatus, KeptModel, LatencyModelStatus, Score, Scores, Subject};
pub use output::{Bucket, Output};
pub use pod::{AnyObject, PodOptions, Variable, VariableName, VariableSource};
pub(crate) use pod_fields::{unknown_fields, unknown_pod_fields};
pub use recorded::{Columns, DatasetWorkload, TraceWorkload, Window};
pub use report::{
    Capacity, CurvePoint, LimitedBy, ModelObjective, ModelReport, Outcome, REPORT_SCHEMA_VERSION, Report, RowCounts,
    SampleCounts, ServerSide, StageModelReport, StageReport, TimelinePoint,
};
pub use span::{Span, TimeUnit};
pub use study_status::{Chooser, PredictedEffect, Recommendation, TrialState, TrialStatus, TuningStudyStatus};
pub use summary::{
    BlockFigures, Interval, Latency, LimitAttainment, Range, Rates, RepeatFigures, RequestCounts, Spread, Summary,
    TokenCounts,
};
pub use target::{
    ApiKey, MaxTokensField, MetricsPage, PoolTarget, Protocol, Route, Servers, ServiceRoute, ServiceTarget, SloHeaders,
    Target, TargetStatus, Tls,
};
pub use tuning_study::{
    Advisor, Candidates, CurrentLimits, DEFAULT_MARGIN, DEFAULT_REGULARIZATION, DEFAULT_Z, HistorySource, Original,
    StudyOutput, TrialLoad, TuningStudy, TuningStudySpec,
};
pub use validate::{Invalid, parse};
pub(crate) use validate::{check_name, normalized};
pub use workload::{Images, MAX_SEED, RandomWorkload, SharedPrefixWorkload, Workload};

/// A DNS subdomain, which is what names most Kubernetes objects.
const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
/// A key of a ConfigMap or a Secret.
const DATA_KEY: &str = r"^[-._a-zA-Z0-9]+$";
/// An HTTP address with no query and no credentials, which would show in `status`.
const BASE_URL: &str = r"^https?://[^\s/?#@]+(/[^\s?#]*)?$";
/// A path and a query, in the printable ASCII that a request line takes.
const REQUEST_PATH: &str = r#"^/[!"$-~]*$"#;
/// The name of an HTTP header.
const HEADER_NAME: &str = r"^[-!#$%&'*+.^_`|~0-9a-zA-Z]+$";

fn rule(expression: &str, message: &str) -> kube::core::Rule {
    kube::core::Rule::new(expression).message(message)
}

fn exactly_one_of(fields: &[&str]) -> kube::core::Rule {
    let present: Vec<_> = fields.iter().map(|field| format!("has(self.{field})")).collect();
    rule(
        &format!("[{}].exists_one(present, present)", present.join(", ")),
        &format!("set exactly one of {}", fields.join(", ")),
    )
}

fn longer_than_zero() -> kube::core::Rule {
    rule("duration(self) > duration('0s')", "must be longer than zero")
}

fn yes() -> bool {
    true
}

/// Defaults of later fields are left out when written, so that the hash of an older spec stays as it was.
fn is_yes(value: &bool) -> bool {
    *value
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn never_observed() -> i64 {
    -1
}

fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
