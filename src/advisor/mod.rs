//! What another `max-num-seqs` and `max-num-batched-tokens` would do to goodput, as learnt from earlier trials.

mod choice;
mod ensemble;
mod example;
mod features;
mod study;
#[cfg(test)]
mod tests;

pub use choice::{Confidence, choose};
pub use ensemble::Ensemble;
pub use example::{Candidate, Example, Setting, Values};
pub use features::Features;
pub use study::{Measured, Next, Study, Trial};
