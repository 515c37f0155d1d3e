//! Records become mergeable tallies, tallies become summaries, and summaries become a verdict.

mod baseline;
mod closing;
mod distribution;
mod ledger;
mod line;
mod objective;
mod search;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod trend;
mod verdict;

pub use baseline::{Precedent, read_report};
pub use closing::Closing;
pub use ledger::Ledger;
pub use line::RecordLine;
pub use objective::{Limit, Objective};
pub use search::{judge_search, next_probe, probe_requests, settle_probe};
pub use tally::StageTally;
pub use verdict::{Reason, Verdict, judge};
