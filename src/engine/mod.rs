//! A model of an inference engine. It reads no clock, so its caller may run it in real time or in virtual time.

mod cost;
mod scheduler;
mod totals;

pub use cost::CostModel;
pub use scheduler::{BLOCK_TOKENS, Engine, Limits, Request, RequestId, Token};
pub use totals::STEP_BUCKETS;
