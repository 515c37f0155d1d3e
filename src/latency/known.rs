//! The situations that a model has learnt from. Of any others it can only guess.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    features::Feature::{self, *},
    score::thousandths,
};
use crate::{api::Interval, measure::Situation};

/// The other features follow from these.
const BOUNDED: [Feature; 6] = [
    KvCachePercentage,
    InputTokenLength,
    NumRequestWaiting,
    NumRequestRunning,
    PrefillTokensInFlight,
    EffectiveInputTokens,
];
/// So little past the end of a range, latencies are much as they are at the end.
const SLACK: f64 = 1.1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known(pub(super) BTreeMap<Feature, Interval>);

impl Known {
    pub fn of(situations: impl Iterator<Item = Situation> + Clone) -> Self {
        Self(ranges(&BOUNDED, situations))
    }

    pub fn count_outside(&self, situations: &[Situation]) -> usize {
        // The ends are rounded to thousandths.
        let widened =
            |(feature, ends): (&Feature, &Interval)| (*feature, ends.low / SLACK - 1e-3, ends.high * SLACK + 1e-3);
        let bounds: Vec<_> = self.0.iter().map(widened).collect();
        let is_outside =
            |it: &&Situation| bounds.iter().any(|(feature, low, high)| !(*low..=*high).contains(&feature.of(it)));
        situations.iter().filter(is_outside).count()
    }
}

pub fn ranges(
    features: &[Feature],
    situations: impl Iterator<Item = Situation> + Clone,
) -> BTreeMap<Feature, Interval> {
    let range = |feature: &Feature| {
        let values = || situations.clone().map(|situation| thousandths(feature.of(&situation)));
        (*feature, Interval { low: values().fold(f64::INFINITY, f64::min), high: values().fold(0.0, f64::max) })
    };
    features.iter().map(range).collect()
}
