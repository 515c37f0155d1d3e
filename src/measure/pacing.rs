//! Where a stage's time went: its window, each block's part of that, and requests that hung.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    bins::Bins,
    blocks::{BLOCKS, Repeat},
    record::Record,
    tally::combine,
};
use crate::api::{Latency, Stage};

/// A request hung if it was not good, and took this many times as long as nine in ten that succeeded.
const HANG_FACTOR: f64 = 5.0;
const SHORTEST_HANG_MS: f64 = 250.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Pacing {
    duration: Option<Duration>,
    requests: Option<u64>,
    concurrency: Option<u32>,
    /// By block.
    first_due: [Option<Duration>; BLOCKS],
    in_flight: [Duration; BLOCKS],
    /// How long each request that was not good kept the next one of its slot from being sent.
    holds: Bins,
    last_end: Duration,
}

/// The time that rates are taken over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub length: Duration,
    /// Each block's part of it.
    pub block_seconds: [f64; BLOCKS],
}

/// Under a concurrency, a request that hangs counts once, though it stands in for all that were not sent meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hang {
    pub requests: u64,
    /// Of the time of all the stage's slots.
    pub percent: f64,
    /// One straggler among many slots leaves the others to keep up the load.
    pub is_widespread: bool,
}

impl fmt::Display for Hang {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requests, percent, .. } = self;
        let plural = if *requests == 1 { "" } else { "s" };
        write!(f, "{requests} request{plural} hung, and kept others from being sent for {percent:.0}% of the stage")
    }
}

impl Window {
    pub fn add(&mut self, other: &Self, repeat: Repeat) {
        self.length += other.length;
        other.block_seconds.iter().enumerate().for_each(|(place, it)| self.block_seconds[repeat.place(place)] += it);
    }
}

impl Pacing {
    pub(super) fn of(stage: &Stage) -> Self {
        let duration = stage.duration.map(|duration| duration.0);
        Self { duration, requests: stage.requests, concurrency: stage.concurrency, ..Self::default() }
    }

    /// Gives the record's block: by its time if the stage has a duration, and else by its position.
    pub(super) fn add(&mut self, record: &Record) -> usize {
        let by_time = self.duration.map(|duration| record.due.div_duration_f64(duration));
        let done = by_time.or(self.requests.map(|requests| (record.position as f64 + 0.5) / requests as f64));
        let block = ((done.unwrap_or(0.0) * BLOCKS as f64) as usize).min(BLOCKS - 1);
        self.first_due[block] = combine(self.first_due[block], Some(record.due), Duration::min);
        self.in_flight[block] += record.ended() - record.sent;
        self.last_end = self.last_end.max(record.ended());
        if self.concurrency.is_some() && !record.good && record.hung_up_after.is_none() {
            self.holds.add(record.ended().min(self.duration.unwrap_or(Duration::MAX)).saturating_sub(record.sent));
        }
        block
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.duration = self.duration.or(other.duration);
        self.requests = self.requests.or(other.requests);
        self.concurrency = self.concurrency.or(other.concurrency);
        for block in 0..BLOCKS {
            self.first_due[block] = combine(self.first_due[block], other.first_due[block], Duration::min);
            self.in_flight[block] += other.in_flight[block];
        }
        self.holds.merge(&other.holds);
        self.last_end = self.last_end.max(other.last_end);
    }

    /// The stage did not last for its duration.
    pub(super) fn cut_short(&mut self) {
        self.duration = None;
    }

    /// `active` reaches to the last send or success.
    pub(super) fn window(&self, active: Duration, last_send: Duration) -> Window {
        let length = active.max(self.duration.unwrap_or_default());
        let sending_time = |block: usize| {
            let next = self.first_due[block + 1..].iter().flatten().next().copied();
            // The last block has one gap fewer than it has requests.
            let one_gap = last_send.div_f64(self.requests.unwrap_or(u64::MAX).max(2) as f64 - 1.0);
            let end = next.or(self.duration).unwrap_or(last_send + one_gap);
            self.first_due[block].map_or(Duration::ZERO, |first| end.saturating_sub(first))
        };
        let weights = if self.concurrency.is_some() { self.in_flight } else { std::array::from_fn(sending_time) };
        let total = weights.iter().sum::<Duration>().max(Duration::from_micros(1));
        Window { length, block_seconds: weights.map(|weight| length.as_secs_f64() * weight.div_duration_f64(total)) }
    }

    pub(super) fn hang(&self, e2e: Latency) -> Option<Hang> {
        let slots = u64::from(self.concurrency?);
        let hung = || self.holds.iter().filter(|(ms, _)| *ms > (e2e.p90 * HANG_FACTOR).max(SHORTEST_HANG_MS));
        let requests = hung().map(|(_, count)| count).sum();
        let seconds: f64 = hung().map(|(ms, count)| ms / 1000.0 * count as f64).sum();
        let share = seconds / (slots as f64 * self.duration.unwrap_or(self.last_end).as_secs_f64());
        let fewest = slots.div_ceil(2).max(if self.duration.is_some() { 1 } else { 2 });
        (requests > 0).then_some(Hang {
            requests,
            percent: (share * 100.0).min(100.0),
            is_widespread: requests >= fewest,
        })
    }
}
