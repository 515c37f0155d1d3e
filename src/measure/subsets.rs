//! A stage's requests, cut in the ways that tell one cause of a miss from another.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    counts::Counts,
    record::{Limit, Record},
    tally::combine,
};

/// The gaps at a reply's start or end whose median is taken.
const GAPS: usize = 5;
/// A prompt with less than this part of it cached was cold.
const WARM_SHARE: f64 = 0.25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subsets {
    pub by_endpoint: BTreeMap<Arc<str>, Subset>,
    /// Sent while nothing else of ours was in flight to their endpoint.
    pub alone: Subset,
    /// Of the requests that share a prefix, by whether the server had it.
    pub cold: Subset,
    pub warm: Subset,
    /// The output tokens of the replies that were over their end-to-end limit.
    pub late_replies: Mean,
    /// A send and the gap between its first tokens, and an end and that between its last. The server is idlest then.
    opening: Option<(Duration, u32)>,
    closing: Option<(Duration, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subset {
    pub requests: u64,
    pub good: u64,
    pub failed: u64,
    /// Those that succeeded, and missed a limit.
    pub over: Counts<Limit>,
    /// In microseconds.
    ttft: Mean,
    tpot: Mean,
}

/// A sum and a count. Whole numbers add up the same in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mean(u64, u64);

impl Mean {
    fn merge(&mut self, other: Self) {
        *self = Self(self.0.saturating_add(other.0), self.1 + other.1);
    }

    pub fn value(self) -> Option<f64> {
        (self.1 > 0).then(|| self.0 as f64 / self.1 as f64)
    }
}

impl Subset {
    fn add(&mut self, record: &Record) {
        self.requests += 1;
        self.good += u64::from(record.good);
        self.failed += u64::from(record.failure.is_some());
        record.limits.keys().filter(|limit| record.is_over(**limit)).for_each(|limit| self.over.add(*limit, 1));
        for (mean, time) in [(&mut self.ttft, record.ttft), (&mut self.tpot, record.tpot)] {
            time.into_iter().for_each(|time| mean.merge(Mean(time.as_micros() as u64, 1)));
        }
    }

    fn merge(&mut self, other: &Self) {
        self.requests += other.requests;
        self.good += other.good;
        self.failed += other.failed;
        self.over.merge(&other.over);
        self.ttft.merge(other.ttft);
        self.tpot.merge(other.tpot);
    }

    pub fn missed(&self) -> u64 {
        self.requests - self.good
    }

    pub fn ttft_ms(&self) -> Option<f64> {
        Some(self.ttft.value()?.round() / 1000.0)
    }

    pub fn tpot_ms(&self) -> Option<f64> {
        Some(self.tpot.value()?.round() / 1000.0)
    }
}

impl Subsets {
    pub(super) fn add(&mut self, record: &Record) {
        record.endpoint.iter().for_each(|url| self.by_endpoint.entry(Arc::clone(url)).or_default().add(record));
        if record.alone {
            self.alone.add(record);
        }
        let shares_a_prefix = record.group.is_some() || record.turn > Some(1);
        if let Some((cached, input)) = record.cached_tokens.zip(record.input_tokens).filter(|_| shares_a_prefix) {
            let is_warm = f64::from(cached) >= f64::from(input) * WARM_SHARE;
            if is_warm { &mut self.warm } else { &mut self.cold }.add(record);
        }
        if let Some(tokens) = record.output_tokens.filter(|_| record.is_over(Limit::E2e)) {
            self.late_replies.merge(Mean(tokens.into(), 1));
        }
        let gaps = &record.token_gaps_us;
        let opening = median(&gaps[..gaps.len().min(GAPS)]).map(|gap| (record.sent, gap));
        let closing = median(&gaps[gaps.len().saturating_sub(GAPS)..]).map(|gap| (record.ended(), gap));
        self.opening = combine(self.opening, opening, Ord::min);
        self.closing = combine(self.closing, closing, Ord::max);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (url, subset) in &other.by_endpoint {
            self.by_endpoint.entry(Arc::clone(url)).or_default().merge(subset);
        }
        self.alone.merge(&other.alone);
        self.cold.merge(&other.cold);
        self.warm.merge(&other.warm);
        self.late_replies.merge(other.late_replies);
        self.opening = combine(self.opening, other.opening, Ord::min);
        self.closing = combine(self.closing, other.closing, Ord::max);
    }

    /// About what a token takes on an idle server.
    pub fn idle_step_ms(&self) -> Option<f64> {
        // Tokens that came together say nothing of a step.
        let gaps = self.opening.into_iter().chain(self.closing).map(|(_, gap)| gap).filter(|gap| *gap > 0);
        gaps.min().map(|gap| f64::from(gap) / 1000.0)
    }

    /// For records that have no gaps.
    pub fn set_idle_step_ms(&mut self, millis: f64) {
        self.opening = Some((Duration::ZERO, (millis * 1000.0).ceil() as u32));
    }
}

fn median(gaps: &[u32]) -> Option<u32> {
    let mut gaps = gaps.to_vec();
    gaps.sort_unstable();
    gaps.get(gaps.len() / 2).copied()
}
