//! What was measured: a record for each request, tallies that merge, and the figures that people read.

mod activity;
mod bins;
mod blocks;
mod counters;
mod counts;
mod evidence;
mod exposition;
mod failure;
mod gauges;
mod histogram;
mod lengths;
mod pacing;
mod pod_tokens;
mod record;
mod rows;
mod sample;
mod schedule_end;
mod slo;
mod stage_tally;
mod step;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod time;
mod timeline;
mod trend;
mod uncertainty;

pub use activity::{Activity, Scrape, ServerActivity};
pub use blocks::{BLOCKS, Repeat};
pub use counters::Counters;
pub use counts::SloCounts;
pub use evidence::{ReplyFacts, TokenEvents, fewest_tokens, time_tokens};
#[cfg(test)]
pub use evidence::{Timing, Unseen};
pub use exposition::series;
pub use failure::{Failure, FailureClass};
pub use gauges::{EngineGauges, Gauges};
pub use lengths::Lengths;
pub use pacing::{Hang, Window};
pub use pod_tokens::{CounterReadings, PodTokens};
pub use record::{CountedBy, Limit, RECORD_VERSION, Record, read_records};
pub use rows::{LeftOut, MAX_ROWS, NoRows};
pub use sample::{DropReason, Sample, Situation};
pub use schedule_end::ScheduleEndCounts;
pub use slo::ModelSlo;
pub use stage_tally::StageTally;
pub use step::Step;
pub use summary::{block_figures, per_second, percent, summarize};
pub use tally::Tally;
pub use time::{millis, whole_micros};
pub use timeline::{Timeline, Track};
pub use uncertainty::{CONFIDENCE_PERCENT, Clustering, normal, student, wilson};
