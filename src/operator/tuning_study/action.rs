//! The changes to the cluster that a decision about a study may ask for.

use crate::{
    advisor::{Example, Setting},
    plan::study::{Goal, Study},
};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Action {
    /// The copy and the run of that name.
    Remove(String),
    StartCopy(Setting),
    /// Against that URL.
    StartRun(String),
    /// Copies the requests of the open trial out of its run, which is about to be deleted.
    KeepRequests,
    /// The ConfigMap of that name.
    DropRequests(String),
    /// Begins to fit the engine and to simulate the candidates.
    Forecast(Box<Study>, Goal),
    Export(Vec<Example>),
}
