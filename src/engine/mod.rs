//! A model of an inference engine. It reads no clock, so its caller may run it in real time or in virtual time.

mod batch;
mod cache;
mod cost;
mod figures;
mod fit;
mod fleet;
mod front_end;
mod limits;
mod model;
mod quantiles;
mod ranges;
mod recorder;
mod replica;
mod run;
mod scheduler;
mod sequence;
mod simulation;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod typical;

pub use cache::Piece;
pub use cost::StepCosts;
pub use figures::Errors;
pub use fit::{fit, fit_unchecked};
pub use fleet::{Answered, Demand, Fleet, Ticket};
pub use limits::{BLOCK_TOKENS, KnownLimits, Limits};
pub use model::{ENGINE_FILE, EngineModel};
pub use recorder::Recorder;
#[cfg(test)]
pub use replica::Costs;
pub use run::{Latency, Run, Sent};
pub use scheduler::Scheduler;
pub use sequence::{CacheHit, Prefix, RequestId};
pub use simulation::Simulated;
pub use summary::in_words;
pub use table::{read_load, read_run};
