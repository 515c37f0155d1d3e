//! A run without Kubernetes: its plan, the rule for the next stage, and the worker.

mod journal;
mod local;
mod plan;
mod worker;

pub use journal::{Journal, Output};
pub use local::run_locally;
pub use plan::{Next, Plan};
pub use worker::{Vocabulary, Worker};
