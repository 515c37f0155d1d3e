//! Made-up examples with longer queues than were seen.
//!
//! Trees are flat beyond their data, so they would promise that an overloaded pod is no slower than a busy one.
//! A straight line does extrapolate: it says how much slower each stretched example is than the real one.

use rand::{Rng, seq::IndexedRandom};

use super::features::{Example, Feature};
use crate::{telemetry::Situation, workload::Seed};

const TERMS: [Feature; 6] = [
    Feature::EffectiveInputTokens,
    Feature::InputTokenLength,
    Feature::NumRequestWaiting,
    Feature::NumRequestRunning,
    Feature::KvCachePercentage,
    Feature::PrefillTokensInFlight,
];
/// The terms and an intercept.
const WIDTH: usize = TERMS.len() + 1;

/// A quarter as many examples again, drawn from the longest fifth of queues and stretched up to three times.
pub fn stretched(examples: &[Example]) -> Vec<Example> {
    let mut depths: Vec<_> = examples.iter().map(|example| example.situation.num_request_waiting).collect();
    depths.sort_unstable();
    let long = depths.get(depths.len() * 4 / 5).map_or(1, |depth| 1.max(*depth));
    let queued: Vec<_> = examples.iter().filter(|example| example.situation.num_request_waiting >= long).collect();
    let line = Line::fit(examples);
    let mut rng = Seed(0).rng();
    let stretch = |_| {
        let Example { situation: seen, millis } = **queued.choose(&mut rng)?;
        let factor = rng.random_range(1.0..3.0);
        let times = |count: u32| (f64::from(count) * factor).round() as u32;
        let waiting = times(seen.num_request_waiting);
        let situation = Situation {
            num_request_waiting: waiting,
            num_request_running: seen.num_request_running.saturating_add(waiting - seen.num_request_waiting),
            prefill_tokens_in_flight: times(seen.prefill_tokens_in_flight),
            ..seen
        };
        Some(Example { situation, millis: millis * line.at(&situation) / line.at(&seen) })
            .filter(|made| made.millis.is_finite())
    };
    (0..examples.len() / 4).filter_map(stretch).collect()
}

struct Line([f64; WIDTH]);

impl Line {
    /// Least squares on relative error, with no negative coefficient, by coordinate descent.
    fn fit(examples: &[Example]) -> Self {
        let (mut gram, mut sums) = ([[0.0; WIDTH]; WIDTH], [0.0; WIDTH]);
        for example in examples {
            let row = terms(&example.situation).map(|term| term / example.millis);
            for (index, term) in row.iter().enumerate() {
                sums[index] += term;
                gram[index].iter_mut().zip(row).for_each(|(cell, other)| *cell += term * other);
            }
        }
        let mut weights = [0.0; WIDTH];
        for index in (0..WIDTH).cycle().take(WIDTH * 2000).filter(|index| gram[*index][*index] > 0.0) {
            weights[index] =
                (weights[index] + (sums[index] - dot(&gram[index], &weights)) / gram[index][index]).max(0.0);
        }
        Self(weights)
    }

    fn at(&self, situation: &Situation) -> f64 {
        dot(&self.0, &terms(situation))
    }
}

fn terms(situation: &Situation) -> [f64; WIDTH] {
    std::array::from_fn(|index| TERMS.get(index).map_or(1.0, |feature| feature.of(situation)))
}

fn dot(left: &[f64; WIDTH], right: &[f64; WIDTH]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
