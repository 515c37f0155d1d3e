//! A run without Kubernetes: its plan, the rule for the next stage, and the worker.

mod bucket;
mod config;
mod guard;
mod inputs;
mod journal;
mod local;
mod worker;

pub use config::{Next, RunConfig};
pub use guard::Tripped;
pub use inputs::{API_KEY_VARIABLE, InputKind, RunInputs, Sources, check};
pub use journal::{Journal, Output, RECORDS, REPORT};
pub use local::{Progress, run_locally};
pub use worker::Worker;
