//! The one derivation of a model's inputs, for training and for prediction.

use serde::{Deserialize, Serialize};

use crate::measure::{Sample, Situation};

/// Under a microsecond, a latency is rounding and not a measurement.
const LEAST_MILLIS: f64 = 1e-3;

pub const MAX_FEATURES: usize = 9;

/// A column of a model, named as in the gateway's own predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    IsQueued,
    KvCachePercentage,
    InputTokenLength,
    NumRequestWaiting,
    NumRequestRunning,
    PrefillTokensInFlight,
    PrefixCacheScore,
    EffectiveInputTokens,
    PrefillScoreBucket,
}

use Feature::*;

impl Feature {
    pub fn of(self, situation: &Situation) -> f64 {
        let score = situation.prefix_cache_score;
        match self {
            IsQueued => f64::from(situation.num_request_waiting.min(1)),
            KvCachePercentage => situation.kv_cache_percentage,
            InputTokenLength => situation.input_token_length.into(),
            NumRequestWaiting => situation.num_request_waiting.into(),
            NumRequestRunning => situation.num_request_running.into(),
            PrefillTokensInFlight => situation.prefill_tokens_in_flight.into(),
            PrefixCacheScore => score,
            EffectiveInputTokens => (1.0 - score) * f64::from(situation.input_token_length),
            PrefillScoreBucket => prefix_bucket(situation) as f64,
        }
    }

    /// More of any other feature can only slow a request down.
    pub fn speeds_up(self) -> bool {
        matches!(self, PrefixCacheScore | PrefillScoreBucket)
    }
}

pub fn prefix_bucket(situation: &Situation) -> usize {
    ((4.0 * situation.prefix_cache_score) as usize).min(3)
}

/// A latency that is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Metric {
    Ttft,
    Tpot,
}

impl Metric {
    pub const ALL: [Self; 2] = [Self::Ttft, Self::Tpot];

    pub fn features(self) -> &'static [Feature] {
        const ALL: [Feature; MAX_FEATURES] = [
            IsQueued,
            KvCachePercentage,
            InputTokenLength,
            NumRequestWaiting,
            NumRequestRunning,
            PrefillTokensInFlight,
            PrefixCacheScore,
            EffectiveInputTokens,
            PrefillScoreBucket,
        ];
        match self {
            Self::Ttft => &ALL,
            // A cached prefix shortens prefill only.
            Self::Tpot => &ALL[..6],
        }
    }

    /// The sample as an example of this latency, if it measured it.
    pub fn example(self, sample: &Sample) -> Option<Example> {
        let millis = if self == Self::Ttft { sample.actual_ttft_ms } else { sample.actual_tpot_ms };
        (millis >= LEAST_MILLIS).then_some(Example { situation: sample.situation, millis, weight: 1.0 })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub situation: Situation,
    pub millis: f64,
    pub weight: f64,
}

/// A model's features in its order, and then zeros. Trees compare in single precision.
pub type FeatureRow = [f32; MAX_FEATURES];

pub fn row(features: &[Feature], situation: &Situation) -> FeatureRow {
    std::array::from_fn(|index| features.get(index).map_or(0.0, |feature| feature.of(situation) as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_columns_follow_the_gateway() {
        for (score, effective, bucket) in [(0.0, 1000.0, 0.0), (0.25, 750.0, 1.0), (0.625, 375.0, 2.0), (1.0, 0.0, 3.0)]
        {
            let situation = Situation { input_token_length: 1000, prefix_cache_score: score, ..Situation::default() };
            assert_eq!((EffectiveInputTokens.of(&situation), PrefillScoreBucket.of(&situation)), (effective, bucket));
        }
    }
}
