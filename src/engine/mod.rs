//! A model of an inference engine. It reads no clock, so its caller may run it in real time or in virtual time.

mod batch;
mod cost;
mod figures;
mod fit;
mod front_end;
mod limits;
mod model;
mod quantiles;
mod ranges;
mod recorder;
mod run;
mod scheduler;
mod sequence;
mod simulation;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod typical;

pub use cost::StepCosts;
pub use figures::Errors;
pub use fit::{fit, fit_unchecked};
pub use limits::{BLOCK_TOKENS, KnownLimits, Limits};
pub use model::{ENGINE_FILE, EngineModel};
pub use recorder::Recorder;
pub use run::{Latency, Run, Sent};
pub use scheduler::Scheduler;
pub use sequence::{CacheHit, Prefix, RequestId};
#[cfg(test)]
pub use simulation::Costs;
pub use simulation::Simulated;
pub use summary::in_words;
pub use table::{read_load, read_run};
