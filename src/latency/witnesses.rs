//! The samples whose latency the engine can tell from their situation alone. They show whether it is an engine of the same
//! server, and how much noisier measurements are than its simulations.

use rand::Rng;

use super::{
    features::{Example, Metric},
    score::quantile_of,
};
use crate::{engine::EngineModel, measure::Sample};

const FEWEST: usize = 10;
/// Where too few requests had a pod to themselves, so many of the least loaded are taken.
const WANTED: usize = 40;
const MOST: usize = 500;
/// Three in four must be off by this factor, and to the same side.
const DISAGREEMENT: f64 = 1.25;
/// A latency takes its noise from so many witnesses of about its size. Fewer would not show their tail.
const NEIGHBOURS: usize = 200;

/// In order of what the engine expects.
pub struct Witnesses {
    metric: Metric,
    all: Vec<Witness>,
    /// Otherwise part of their error is other requests' doing, which a simulation has already.
    were_alone: bool,
}

struct Witness {
    expected_ms: f64,
    /// Of the measured latency to that.
    ratio: f64,
}

impl Witnesses {
    /// `samples` are in order of time.
    pub fn of(metric: Metric, engine: &EngineModel, samples: &[Sample]) -> anyhow::Result<Self> {
        let examples: Vec<_> = samples.iter().filter_map(|sample| metric.example(sample)).collect();
        let is_unqueued =
            |it: &&Example| it.situation.num_request_waiting == 0 && it.situation.prefill_tokens_in_flight == 0;
        // If the next request found the pod idle too, none came while this one ran.
        let idle_pairs = examples.windows(2).filter(|pair| pair.iter().all(|it| it.situation.num_request_running == 0));
        let mut chosen: Vec<_> = idle_pairs.map(|pair| &pair[0]).filter(is_unqueued).collect();
        let were_alone = chosen.len() >= FEWEST;
        if !were_alone {
            chosen = examples.iter().filter(is_unqueued).collect();
            chosen.sort_by_key(|it| it.situation.num_request_running);
            chosen.truncate(WANTED);
        }
        let witness = |example: &&Example| {
            let expected_ms = engine.undisturbed(&example.situation)?[metric as usize].max(1e-3);
            Ok(Witness { expected_ms, ratio: example.millis / expected_ms })
        };
        let chosen = chosen.iter().step_by(chosen.len().div_ceil(MOST).max(1));
        let mut all = chosen.map(witness).collect::<anyhow::Result<Vec<_>>>()?;
        all.sort_by(|one, other| one.expected_ms.total_cmp(&other.expected_ms));
        Ok(Self { metric, all, were_alone })
    }

    /// Why the engine cannot be taken for one of these samples' server.
    pub fn objection(&self) -> Option<String> {
        let (metric, count) = (self.metric, self.all.len());
        if count < FEWEST {
            return Some(format!(
                "checking it takes {FEWEST} samples of {metric} with no queue or prefill ahead of them, and there are {count}"
            ));
        }
        // The prefills of later requests can slow a reply by any amount.
        let may_be_slower = metric == Metric::Tpot && !self.were_alone;
        // Quick requests are the most, and would hide a prefill of another speed.
        [&self.all[..], &self.all[count - FEWEST..]].into_iter().find_map(|group| {
            let [low, median, high] = [0.25, 0.5, 0.75].map(|at| quantile_of(group.iter().map(|it| it.ratio), at));
            ((low > DISAGREEMENT && !may_be_slower) || high < 1.0 / DISAGREEMENT).then(|| {
                format!(
                    "it seems to be of another server: in {} samples of light load, {metric} was {median:.2} times what it predicts",
                    group.len()
                )
            })
        })
    }

    /// A simulated latency, with the error of a witness of about its size.
    pub fn as_measured(&self, millis: f64, rng: &mut impl Rng) -> f64 {
        if !self.were_alone {
            return millis;
        }
        let place = self.all.partition_point(|it| it.expected_ms < millis);
        let end = (place + NEIGHBOURS / 2).max(NEIGHBOURS).min(self.all.len());
        // Independent delays add up as the root of their number, so a longer latency is off by a smaller share.
        let Witness { expected_ms, ratio } = self.all[rng.random_range(end.saturating_sub(NEIGHBOURS)..end)];
        millis * ratio.powf((expected_ms / millis).min(1.0).sqrt())
    }
}
