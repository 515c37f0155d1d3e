//! Prompts longer than any that an estimator learnt from.
//!
//! Trees are flat beyond their data. So the estimator is asked about a prompt that it knows, and the engine's costs say what
//! the rest adds.

use serde::{Deserialize, Serialize};

use super::{estimate::Estimate, features::Feature::EffectiveInputTokens};
use crate::measure::Situation;

/// Lengths are the gateway's, and costs are in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Growth {
    /// The longest prompt, and the most prefill in flight, that the estimator is asked about.
    pub from: u32,
    pub ahead_from: u32,
    /// For each uncached token of this prompt, or of one ahead of it.
    pub uncached_ms: f64,
    /// For each uncached token, times the tokens before it.
    pub attention_ms: f64,
    /// For each token, cached or not.
    pub context_ms: f64,
    /// The quantile grows this many times as fast as the median.
    pub margin: f64,
}

impl Growth {
    /// The nearest situation within reach. It keeps as many uncached tokens as fit.
    pub fn within_reach(&self, situation: &Situation) -> Situation {
        let prefill_tokens_in_flight = situation.prefill_tokens_in_flight.min(self.ahead_from);
        let mut near = Situation { prefill_tokens_in_flight, ..*situation };
        if situation.input_token_length > self.from {
            near.input_token_length = self.from;
            near.prefix_cache_score = (1.0 - EffectiveInputTokens.of(situation) / f64::from(self.from)).max(0.0);
        }
        near
    }

    /// What `situation` takes more than `near` does.
    pub fn beyond(&self, near: &Situation, situation: &Situation) -> Estimate {
        let median = (self.cost(situation) - self.cost(near)).max(0.0);
        Estimate { median, quantile: median * self.margin }
    }

    pub fn is_sound(&self) -> bool {
        self.from > 0
            && self.margin >= 1.0
            && [self.uncached_ms, self.attention_ms, self.context_ms].iter().all(|ms| *ms >= 0.0)
    }

    fn cost(&self, situation: &Situation) -> f64 {
        let (length, uncached) = (f64::from(situation.input_token_length), EffectiveInputTokens.of(situation));
        self.uncached_ms * (uncached + f64::from(situation.prefill_tokens_in_flight))
            + self.attention_ms * uncached * (length - uncached / 2.0)
            + self.context_ms * length
    }
}
