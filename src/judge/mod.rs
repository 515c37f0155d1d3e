//! Whether a run met its SLO, and whether it is worse than an earlier one.

mod about;
mod baseline;
mod basis;
mod case;
mod change;
mod comparison;
mod diagnosis;
mod estimate;
mod figures;
mod finished_stage;
mod ledger;
mod length_warnings;
mod provenance;
mod report;
mod rules;
#[cfg(test)]
mod tests;
mod verdict;
mod warnings;

pub use about::per_million;
pub use baseline::against_baseline;
pub use comparison::{Doubt, Findings, Policy, compare};
pub use figures::{BaselineFigures, read_report, share_an_slo};
pub use finished_stage::FinishedStage;
pub use ledger::{Headline, Ledger};
pub use provenance::{if_earned, served_by_others};
pub use rules::{Judgement, judge, judge_alone};
pub use verdict::{Reason, Verdict};
