//! Whether a run met its SLO, and whether it is worse than an earlier one.

mod baseline;
mod ledger;
#[cfg(test)]
mod tests;
mod verdict;

pub use baseline::{BaselineFigures, read_report};
pub use ledger::{FinishedStage, Headline, Ledger};
pub use verdict::{Reason, Verdict, judge, judge_alone};
