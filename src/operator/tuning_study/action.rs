//! The changes to the cluster that a decision about a study may ask for.

use crate::advisor::{Example, Setting};

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Action {
    /// The copy and the run of that name.
    Remove(String),
    StartCopy(Setting),
    /// Against that URL.
    StartRun(String),
    Export(Vec<Example>),
}
