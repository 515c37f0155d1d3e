//! How long a step takes.

use serde::{Deserialize, Serialize};

/// The tokens of a step at which a mixture of experts has read most of its weights.
const SPREAD_TOKENS: f64 = 16.0;

/// What one step computes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    pub prefill_tokens: f64,
    /// The pairs of a prefilled token and an earlier one.
    pub attended_pairs: f64,
    pub decoding: f64,
    /// The tokens that the decoding requests have so far.
    pub context: f64,
    /// The same, with a shared prefix counted once.
    pub stored_context: f64,
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepCosts {
    pub step: f64,
    pub prefill_token: f64,
    pub decode_seq: f64,
    /// For each stored token of the decoding requests.
    pub context: f64,
    /// For each pair of a prefilled token and an earlier one.
    pub attention: f64,
    /// For each token of the decoding requests, in a step that also prefills and so takes a slower kernel.
    pub mixed_context: f64,
    /// What a mixture of experts adds as a step's tokens come to need all of them.
    pub spread: f64,
}

pub(super) const STEP_TERMS: usize = 7;

impl Work {
    pub(super) fn prefill(&mut self, computed: u32, chunk: u32) {
        let (computed, chunk) = (f64::from(computed), f64::from(chunk));
        self.prefill_tokens += chunk;
        self.attended_pairs += chunk * (computed + chunk / 2.0);
    }

    /// How much of each cost it takes, in the order of [`StepCosts::terms`].
    pub(super) fn terms(&self) -> [f64; STEP_TERMS] {
        let mixed_context = if self.prefill_tokens > 0.0 { self.context } else { 0.0 };
        let spread = 1.0 - (-(self.prefill_tokens + self.decoding) / SPREAD_TOKENS).exp();
        [1.0, self.prefill_tokens, self.decoding, self.stored_context, self.attended_pairs, mixed_context, spread]
    }
}

impl StepCosts {
    pub fn millis(&self, work: &Work) -> f64 {
        let [step, prefill_tokens, decoding, stored_context, attended_pairs, mixed_context, spread] = work.terms();
        self.step * step
            + self.prefill_token * prefill_tokens
            + self.decode_seq * decoding
            + self.context * stored_context
            + self.attention * attended_pairs
            + self.mixed_context * mixed_context
            + self.spread * spread
    }

    pub(super) fn terms(&self) -> [f64; STEP_TERMS] {
        [self.step, self.prefill_token, self.decode_seq, self.context, self.attention, self.mixed_context, self.spread]
    }
}
