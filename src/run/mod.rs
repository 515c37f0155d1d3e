//! A run without Kubernetes: its plan, the rule for the next stage, and the worker.

mod bucket;
mod guard;
mod journal;
mod local;
mod plan;
mod supplies;
mod worker;

pub use guard::Tripped;
pub use journal::{Journal, Output, RECORDS, REPORT};
pub use local::{Progress, run_locally};
pub use plan::{Next, Plan};
pub use supplies::{API_KEY_VARIABLE, Need, Sources, Supplies, check};
pub use worker::Worker;
