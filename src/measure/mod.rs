//! What was measured: a record for each request, tallies that merge, and the figures that people read.

mod activity;
mod counters;
mod failure;
mod gauges;
mod histogram;
mod line;
mod record;
mod rows;
mod sample;
mod schedule_end;
mod slo;
mod step;
mod summary;
mod tally;
mod timeline;
mod trend;

pub use activity::{Activity, Scrape, ServerActivity};
pub use failure::{Failure, FailureClass};
pub use gauges::Gauges;
pub use line::RecordLine;
pub use record::{CountedBy, Record, Success, millis};
pub use rows::{LeftOut, MAX_ROWS, NoRows};
pub use sample::{DropReason, Sample, Situation};
pub use schedule_end::ScheduleEndCounts;
pub use slo::{Limit, ModelSlo};
pub use step::Step;
pub use summary::{length_warnings, per_second, percent, summarize};
pub use tally::{Counts, SloCounts, StageTally};
pub use timeline::Timeline;
