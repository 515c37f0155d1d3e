//! Whether a run met its SLO, and whether it is worse than an earlier one.

mod baseline;
mod basis;
mod comparison;
mod figures;
mod ledger;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;

pub use baseline::against_baseline;
pub use comparison::{Breach, Doubt, Policy, compare};
pub use figures::{BaselineFigures, read_report, share_an_slo};
pub use ledger::{FinishedStage, Headline, Ledger};
pub use rules::{judge, judge_alone};
pub use verdict::{Reason, Verdict};
