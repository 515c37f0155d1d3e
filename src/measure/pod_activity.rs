//! What one pod did through a stage, by its own metrics, and why its queue stood.

use serde::{Deserialize, Serialize};

use super::{counters::Counters, gauges::Gauges};
use crate::{api::PodFigures, base::digits::six_digits};

/// The next request is taken to need so many times what a running one holds, and the cache to be full at this use.
const NEXT_REQUEST: f64 = 1.25;
const FULL: f64 = 0.95;
/// Under asynchronous scheduling a seat stays empty for a step, so a batch of more than this may be one short.
const LARGE_BATCH: u32 = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PodActivity {
    /// Its name is its address.
    pub figures: PodFigures,
    pub queue: Queue,
}

/// Readings of a queue. Each counts as often as it had requests waiting, so that long queues weigh most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Queue {
    pub waiting: u64,
    pub longest: u32,
    /// While another request would not have fitted in the KV cache.
    pub for_kv: u64,
    /// While it would have, and the batch was at its largest.
    pub at_peak: u64,
    pub peak_batch: u32,
}

#[derive(Default)]
pub(super) struct PodReadings {
    count: u32,
    running: u64,
    kv_usage_max: Option<f64>,
    /// Its `at_peak` is only of the very peak, until the end.
    queue: Queue,
    under_peak: u64,
}

impl Queue {
    pub fn merged(self, other: Self) -> Self {
        Self {
            waiting: self.waiting + other.waiting,
            longest: self.longest.max(other.longest),
            for_kv: self.for_kv + other.for_kv,
            at_peak: self.at_peak + other.at_peak,
            peak_batch: self.peak_batch.max(other.peak_batch),
        }
    }
}

impl PodReadings {
    pub fn add(&mut self, gauges: &Gauges) {
        let (waiting, running, queue) = (u64::from(gauges.waiting()), gauges.running(), &mut self.queue);
        self.count += 1;
        self.running += u64::from(running);
        self.kv_usage_max = self.kv_usage_max.into_iter().chain(gauges.kv_usage()).reduce(f64::max);
        queue.waiting += waiting;
        queue.longest = queue.longest.max(gauges.waiting());
        if running > queue.peak_batch {
            self.under_peak = if running - queue.peak_batch == 1 { queue.at_peak } else { 0 };
            (queue.peak_batch, queue.at_peak) = (running, 0);
        }
        let with_the_next = |usage: f64| usage * (1.0 + NEXT_REQUEST / f64::from(running.max(1)));
        match queue.peak_batch - running {
            _ if running == 0 => {}
            _ if gauges.kv_usage().is_some_and(|usage| with_the_next(usage) >= FULL) => queue.for_kv += waiting,
            0 => queue.at_peak += waiting,
            1 => self.under_peak += waiting,
            _ => {}
        }
    }

    /// `done` is what its counters gained meanwhile.
    pub fn summarize(&self, done: &Counters) -> PodActivity {
        let ratio = |part: Option<f64>, whole: Option<f64>, scale: f64| six_digits(part? / whole? * scale);
        let mean = |sum: u64| six_digits(sum as f64 / f64::from(self.count));
        let figures = PodFigures {
            requests: done.first_tokens.map(|count| count as u64),
            ttft_mean_ms: ratio(done.first_token_seconds, done.first_tokens, 1000.0),
            tpot_mean_ms: ratio(done.gap_seconds, done.gaps, 1000.0),
            waiting_mean: mean(self.queue.waiting),
            running_mean: mean(self.running),
            kv_usage_max_percent: ratio(self.kv_usage_max, Some(1.0), 100.0),
            cache_hit_percent: ratio(done.cached_tokens, done.prompt_tokens, 100.0),
            preemptions: done.preemptions.map(|count| count as u64),
            ..PodFigures::default()
        };
        let nearly = if self.queue.peak_batch > LARGE_BATCH { self.under_peak } else { 0 };
        PodActivity { figures, queue: Queue { at_peak: self.queue.at_peak + nearly, ..self.queue } }
    }
}
