//! The public Rust interface. A name that was released must stay, so this list only grows.

use std::collections::BTreeSet;

use regex::Regex;

/// Imports each name, so that removing one fails to compile.
macro_rules! released {
    ($($name:ident),* $(,)?) => {
        #[expect(unused_imports, reason = "they only have to exist")]
        use inferslo::api::{$($name),*};

        const RELEASED: &[&str] = &[$(stringify!($name)),*];
    };
}

released! {
    AbortOn, Advisor, Algorithm, AnyObject, ApiKey, Arrival, Baseline, Basis, BenchmarkRun, BenchmarkRunSpec,
    BenchmarkRunStatus, BlockFigures, Bucket, Calibration, CalibrationStatus, Candidates, Capacity, ClaimFile, Comparison,
    CurrentLimits, CurvePoint, DEFAULT_MARGIN, DEFAULT_QUANTILE, DEFAULT_REGULARIZATION, DEFAULT_Z, DatasetWorkload,
    Distribution, EndpointPicker, FileSource, Gate, HistorySource, HubRepo, Interval, Invalid, KeptModel, KeyRef,
    Latency, LatencyModel, LatencyModelSpec, LatencyModelStatus, Length, LimitAttainment, LimitedBy, Load, MAX_SEED,
    MAX_TOKENS, Mode, ModelObjective, ModelReport, ModelShare, Objective, Original, Outcome, Output, PastRun,
    PodOptions, PoolTarget, PredictedEffect, Predictor, Protocol, Publish, REPORT_SCHEMA_VERSION, RERUN_ANNOTATION,
    RandomWorkload, Range, Rates, Recommendation, RegressionLimits,
    RepeatFigures, Report, RequestCounts, Route, RowCounts, RunSelector,
    SampleCounts, Score, Scores, Search, ServerSide, ServiceTarget, SharedPrefixWorkload, Slo, SloHeaders, Sources,
    Span, Spread, Stage, StageModelReport, StageReport, StudyOutput, Subject, Summary, Target, TargetStatus, TimeUnit,
    TimelinePoint, Timeouts, Tls, TokenCounts, TokenizerSource, TraceWorkload, TrialLoad, TrialState, TrialStatus,
    Trigger, Triggers, TuningStudy, TuningStudySpec, TuningStudyStatus, Variable, VariableName, VariableSource,
    WhenStale, Window, Workload, crds, parse,
    MaxTokensField, MetricsPage, Servers, ServiceRoute,
    Chooser, EngineErrors, EngineLimits, EngineStatus, Traffic,
    About, BandEdge, Cause, Cost, Diagnosis, Forecast, HourPlan, LastMiss, PodFigures, PodsReport, ReplicaPlan, Routing,
    ScaleThreshold,
    Columns, ConversationFigures, HangUp, Images, TurnFigures,
}

#[test]
fn every_export_is_in_the_list_of_released_names() {
    let (source, mut exported) = (include_str!("../../src/api/mod.rs"), BTreeSet::new());
    let export = Regex::new(r"(?m)^pub use \w+::\{?([^;}]+)").unwrap();
    for found in export.captures_iter(source) {
        exported.extend(found.get(1).unwrap().as_str().split(',').map(str::trim).filter(|name| !name.is_empty()));
    }
    assert_eq!(exported, RELEASED.iter().copied().collect());
    let public_items = source.lines().filter(|line| line.starts_with("pub ")).count();
    assert_eq!(public_items, export.find_iter(source).count(), "api/mod.rs releases something other than by `pub use`");
}
