//! One model's records, folded into counts and histograms that merge exactly across workers, stages and models.

use serde::{Deserialize, Serialize};

use super::{
    blocks::{Blocks, Repeat},
    counts::{Counts, SloCounts, Volume},
    histogram::LatencyHistogram,
    lengths::Lengths,
    record::{CountedBy, Record},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tally {
    #[serde(rename = "standing")]
    pub slo_counts: SloCounts,
    /// Of the requests that succeeded.
    pub asked: Volume,
    #[serde(skip_serializing_if = "Lengths::is_as_asked")]
    pub lengths: Lengths,
    pub cached_tokens: Option<u64>,
    pub counted_by: Counts<CountedBy>,
    pub ttft: LatencyHistogram,
    pub tpot: LatencyHistogram,
    pub ntpot: LatencyHistogram,
    pub itl: LatencyHistogram,
    pub e2e: LatencyHistogram,
    pub send_lag: LatencyHistogram,
    pub read_lag: LatencyHistogram,
    pub blocks: Blocks,
}

impl Tally {
    pub(super) fn add(&mut self, block: usize, record: &Record) {
        self.blocks.add(block, record);
        self.slo_counts.add(record);
        self.send_lag.add(record.send_lag());
        self.read_lag.add(record.read_lag);
        let Some(e2e) = record.e2e else { return };
        self.asked.add(record.asked_input_tokens, record.asked_output_tokens);
        self.lengths.merge(&Lengths::of(record));
        self.add_cached(record.cached_tokens.map(u64::from));
        record.counted_by.into_iter().for_each(|counted_by| self.counted_by.add(counted_by, 1));
        record.ttft.into_iter().for_each(|ttft| self.ttft.add(ttft));
        record.tpot.into_iter().for_each(|tpot| self.tpot.add(tpot));
        record.ntpot().into_iter().for_each(|ntpot| self.ntpot.add(ntpot));
        record.token_gaps_us.iter().for_each(|gap| self.itl.add_micros((*gap).into()));
        self.e2e.add(e2e);
    }

    fn add_cached(&mut self, tokens: Option<u64>) {
        self.cached_tokens = combine(self.cached_tokens, tokens, |ours, theirs| ours + theirs);
    }

    pub fn merge(&mut self, other: &Self, repeat: Repeat) {
        self.blocks.merge(&other.blocks, repeat);
        self.slo_counts.merge(&other.slo_counts);
        self.asked.merge(&other.asked);
        self.lengths.merge(&other.lengths);
        self.add_cached(other.cached_tokens);
        self.counted_by.merge(&other.counted_by);
        self.ttft.merge(&other.ttft);
        self.tpot.merge(&other.tpot);
        self.ntpot.merge(&other.ntpot);
        self.itl.merge(&other.itl);
        self.e2e.merge(&other.e2e);
        self.send_lag.merge(&other.send_lag);
        self.read_lag.merge(&other.read_lag);
    }
}

pub(super) fn combine<T>(ours: Option<T>, theirs: Option<T>, both: impl FnMut(T, T) -> T) -> Option<T> {
    ours.into_iter().chain(theirs).reduce(both)
}
