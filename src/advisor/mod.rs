//! What another `max-num-seqs` and `max-num-batched-tokens` would do to goodput, as learnt from earlier trials.

mod choice;
mod columns;
mod ensemble;
mod example;
mod features;
mod ridge;
#[cfg(test)]
mod tests;

pub use choice::{Confidence, Ranked, choose};
pub use columns::OUTCOME;
pub use ensemble::{Ensemble, MIN_GROUPS};
pub use example::{Candidate, Example, Setting, Source, Values};
pub use features::Features;
