//! Queues longer than any that was seen.
//!
//! Trees are flat beyond their data, so they would promise that an overloaded pod is no slower than a busy one.
//! A straight line does extrapolate: it says how much slower each stretched example is than the real one.

use rand::{Rng, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use super::{
    features::{Example, Feature},
    line::Line,
    score::quantile_of,
};
use crate::{base::Seed, measure::Situation};

const TERMS: [Feature; 6] = [
    Feature::EffectiveInputTokens,
    Feature::InputTokenLength,
    Feature::NumRequestWaiting,
    Feature::NumRequestRunning,
    Feature::KvCachePercentage,
    Feature::PrefillTokensInFlight,
];

/// A quarter as many examples again, drawn from the longest fifth of queues and stretched up to three times.
pub fn stretched(examples: &[Example]) -> Vec<Example> {
    let mut depths: Vec<_> = examples.iter().map(|example| example.situation.num_request_waiting).collect();
    depths.sort_unstable();
    let long = depths.get(depths.len() * 4 / 5).map_or(1, |depth| 1.max(*depth));
    let queued: Vec<_> = examples.iter().filter(|example| example.situation.num_request_waiting >= long).collect();
    let line = Line::ridge(&TERMS, examples);
    let along = |situation: &Situation| line.at(TERMS.iter().map(|term| term.of(situation)));
    let mut rng = Seed(0).rng();
    let stretch = |_| {
        let Example { situation: seen, millis, weight } = **queued.choose(&mut rng)?;
        let factor = rng.random_range(1.0..3.0);
        let times = |count: u32| (f64::from(count) * factor).round() as u32;
        let waiting = times(seen.num_request_waiting);
        let situation = Situation {
            num_request_waiting: waiting,
            num_request_running: seen.num_request_running.saturating_add(waiting - seen.num_request_waiting),
            prefill_tokens_in_flight: times(seen.prefill_tokens_in_flight),
            ..seen
        };
        Some(Example { situation, millis: millis * along(&situation) / along(&seen), weight })
            .filter(|made| made.millis.is_finite())
    };
    (0..examples.len() / 4).filter_map(stretch).collect()
}

/// What each request adds to a queue that is longer than any in the samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct QueueTail {
    pub(super) from: u32,
    /// The longest queue that the estimator itself tells from a shorter one.
    #[serde(default)]
    reach: u32,
    pub(super) each_ms: f64,
}

impl QueueTail {
    /// Within its reach an estimator already grows, but in steps or under its floor, so the tail only breaks ties.
    const SHARE_WITHIN_REACH: f64 = 0.01;

    pub fn fit(examples: &[Example], reach: u32) -> Option<Self> {
        let waiting = |example: &Example| example.situation.num_request_waiting;
        let longest = examples.iter().map(waiting).max()?;
        // A first token waits for those ahead of it and for itself. The longest queues show that best.
        let long = examples.iter().filter(|example| waiting(example) >= longest / 2);
        let each_ms = quantile_of(long.map(|example| example.millis / (f64::from(waiting(example)) + 1.0)), 0.5);
        Some(Self { from: longest, reach, each_ms })
    }

    pub fn millis(self, situation: &Situation) -> f64 {
        let past = |length: u32| f64::from(situation.num_request_waiting.saturating_sub(length));
        let beyond = past(self.from.max(self.reach));
        ((past(self.from) - beyond) * Self::SHARE_WITHIN_REACH + beyond) * self.each_ms
    }
}
