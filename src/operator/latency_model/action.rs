//! The changes to the cluster that a decision about a model may ask for.

use super::publication::Publication;
use crate::{
    api::BenchmarkRun,
    engine::EngineModel,
    latency::{Card, Model},
    operator::owned_objects::Leftover,
    pod::{JobNames, TrainingOrder},
};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Action {
    Remove(Leftover),
    Launch(JobNames, Box<TrainingOrder>),
    Keep(Box<Publication>, Box<Model>, Box<Card>, Option<Box<EngineModel>>),
    /// Copies a kept model to the published ConfigMap.
    Publish(u32),
    Withhold(bool),
    StartRun(Box<BenchmarkRun>),
    RemoveRun(String),
}
