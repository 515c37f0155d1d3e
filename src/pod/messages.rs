//! What the operator and its pods say to each other, and where.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ConfigMapValue;
use crate::{
    api::{EngineStatus, FileSource, Gate, ReplicaPlan, Report, RowCounts, Target, Traffic},
    engine::{EngineModel, KnownLimits},
    judge::{BaselineFigures, Ledger},
    latency::{Card, Model, Recipe},
    measure::{StageTally, Step},
    run::RunConfig,
};

pub const LOG_FORMAT_VARIABLE: &str = "INFERSLO_LOG_FORMAT";
pub const SAMPLES_KEY: &str = "samples.jsonl.gz";
/// On a published ConfigMap whose model is not to be served.
pub const WITHHELD_ANNOTATION: &str = "inferslo.dev/withheld";

/// The name of a Job, from which those of its ConfigMaps follow.
#[derive(Clone, Debug, PartialEq)]
pub struct JobNames(pub String);

impl JobNames {
    pub fn orders(&self) -> String {
        format!("{}-orders", self.0)
    }

    pub fn ledger(&self) -> String {
        format!("{}-ledger", self.0)
    }

    pub fn result(&self, worker: usize) -> String {
        format!("{}-result-{worker}", self.0)
    }

    pub fn samples(&self, worker: usize) -> String {
        format!("{}-samples-{worker}", self.0)
    }
}

/// What all workers of a run are to do now. It stands beside the [`RunConfig`] in their orders.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Prepare,
    Run(Step),
    Stop,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerState {
    /// The pod that has claimed this worker's place.
    pub pod_uid: String,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Phase {
    Preparing,
    Ready {
        models: Vec<String>,
        rows: Option<RowCounts>,
        #[serde(rename = "precedent")]
        baseline: Option<Box<BaselineFigures>>,
    },
    /// `elapsed_seconds` makes each of these a new write, and so a sign of life.
    Running {
        step: Step,
        elapsed_seconds: u64,
        ended: u64,
        failed: u64,
    },
    /// `started_at` is by the API server's clock.
    Finished {
        step: Step,
        started_at: Option<Timestamp>,
        tally: Box<StageTally>,
    },
    Failed {
        message: String,
    },
    /// `abortOn` has stopped its load.
    Tripped {
        message: String,
    },
    Uploaded {
        error: Option<String>,
    },
}

/// What the workers are to upload before they exit. It comes with [`Command::Stop`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UploadRequest {
    pub folder: String,
    pub report: Report,
}

/// What a trainer is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrainingOrder {
    /// The LatencyModel's generation.
    pub generation: i64,
    #[serde(flatten)]
    pub recipe: Recipe,
    #[serde(flatten)]
    pub gate: Gate,
    pub sources: Vec<SampleSource>,
    /// The ConfigMap that keeps samples from one training to the next, as long as they are of `server`.
    pub pool: Option<String>,
    pub server: Option<String>,
    pub revision: Option<String>,
    /// Older samples are of another revision, or from before a drift.
    pub discard_until: Option<Timestamp>,
    /// The picker's older samples are of another server. Those of runs say so themselves.
    pub server_since: Option<Timestamp>,
    /// The ConfigMap of the published model, and the time of its newest sample.
    #[serde(rename = "rival")]
    pub published_model: Option<(String, Timestamp)>,
    #[serde(default)]
    pub must_improve: bool,
    #[serde(default)]
    pub needs_both_latencies: bool,
    /// Rows of files that are older, or have no time, are from before the server changed or drifted.
    pub files_since: Option<Timestamp>,
    /// The value of the annotation `inferslo.dev/rerun` that this training answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic_target: Option<Target>,
    /// They come before those of the runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<KnownLimits>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SampleSource {
    /// For the model's card.
    pub title: String,
    pub config_maps: Vec<String>,
    /// The fingerprint or address of what was measured, and when.
    pub server: Option<String>,
    pub measured_at: Option<Timestamp>,
    pub is_picker: bool,
    pub file: Option<FileSource>,
    /// That of a file's ConfigMap, so that a change of it is news.
    pub resource_version: Option<String>,
}

/// Stands beside a training's result if the published model no longer fits the samples after its newest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub since: Timestamp,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TrainingResult {
    Trained {
        model: Box<Model>,
        card: Box<Card>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        engine: Option<Box<FittedEngine>>,
    },
    TooFewSamples {
        #[serde(default)]
        message: String,
    },
    Rejected {
        message: String,
    },
    Failed {
        message: String,
    },
}

/// What came of fitting an engine to the sources' runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FittedEngine {
    pub status: EngineStatus,
    /// Unless it was left out.
    pub model: Option<EngineModel>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<ReplicaPlan>,
}

impl ConfigMapValue for RunConfig {
    const KEY: &str = "plan.json";
}

impl ConfigMapValue for Command {
    const KEY: &str = "command.json";
}

impl ConfigMapValue for UploadRequest {
    const KEY: &str = "shipment.json.gz";
}

impl ConfigMapValue for WorkerState {
    const KEY: &str = "state.json.gz";
}

impl ConfigMapValue for Ledger {
    const KEY: &str = "ledger.json.gz";
}

impl ConfigMapValue for TrainingOrder {
    const KEY: &str = "training.json";
}

impl ConfigMapValue for TrainingResult {
    const KEY: &str = "result.json.gz";
}

impl ConfigMapValue for Drift {
    const KEY: &str = "drift.json";
}
