//! What the operator and its pods say to each other, and where.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Letter;
use crate::{
    api::{Report, RowCounts},
    latency::{Card, Model},
    load::Step,
    report::{Ledger, StageTally},
    run::Plan,
};

pub const SAMPLES_KEY: &str = "samples.jsonl.gz";

/// The name of a Job, from which those of its ConfigMaps follow.
#[derive(Clone, Debug, PartialEq)]
pub struct Names(pub String);

impl Names {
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

/// What all workers of a run are to do now. It stands beside the [`Plan`] in their orders.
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
    Uploaded {
        error: Option<String>,
    },
}

/// What the workers are to upload before they exit. It comes with [`Command::Stop`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shipment {
    pub folder: String,
    pub report: Report,
}

/// What a trainer is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TrainingOrder {
    /// The LatencyModel's generation.
    pub generation: i64,
    pub quantile: f64,
    pub min_samples: u64,
    pub sources: Vec<SampleSource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SampleSource {
    /// For the model's card.
    pub title: String,
    pub config_maps: Vec<String>,
    /// The fingerprint or address of what was measured, and when.
    pub server: Option<String>,
    pub measured_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TrainingResult {
    Trained { model: Box<Model>, card: Box<Card> },
    TooFewSamples { found: u64 },
    Failed { message: String },
}

impl Letter for Plan {
    const KEY: &str = "plan.json";
}

impl Letter for Command {
    const KEY: &str = "command.json";
}

impl Letter for Shipment {
    const KEY: &str = "shipment.json.gz";
}

impl Letter for WorkerState {
    const KEY: &str = "state.json.gz";
}

impl Letter for Ledger {
    const KEY: &str = "ledger.json.gz";
}

impl Letter for TrainingOrder {
    const KEY: &str = "training.json";
}

impl Letter for TrainingResult {
    const KEY: &str = "result.json.gz";
}
