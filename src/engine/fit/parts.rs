//! The numbers that a fit varies. Any that are not negative make sane costs.

use crate::engine::{
    cost::{STEP_TERMS, StepCosts},
    front_end::{FRONT_TERMS, FrontCosts},
    replica::Costs,
};

pub const PARTS: usize = STEP_TERMS + FRONT_TERMS;
pub const SPREAD: usize = STEP_TERMS - 1;
/// The first part of the front end. Those before it are of a step.
pub const LATENCY: usize = STEP_TERMS;
pub const FINISH: usize = PARTS - 1;

/// Runs show these two terms only faintly, so each brings some of its plainer twin with it: context is at most so many
/// times dearer in a step that prefills, and attention outweighs the rest of a prefill only past so many tokens.
const MIXED_CONTEXT_RATIO: f64 = 8.0;
const ATTENTION_TOKENS: f64 = 2000.0;

pub type Parts = [f64; PARTS];

pub fn costs(parts: &Parts) -> Costs {
    let [step, prefill_token, decode_seq, context, attention, mixed_context, spread, front @ ..] = *parts;
    let [latency, deliver_seq, front_request, front_finish] = front;
    let prefill_token = prefill_token + attention * ATTENTION_TOKENS;
    let context = context + mixed_context / MIXED_CONTEXT_RATIO;
    Costs {
        step: StepCosts { step, prefill_token, decode_seq, context, attention, mixed_context, spread },
        front: FrontCosts { latency, deliver_seq, front_request, front_finish },
    }
}

/// How much of each part some steps take, from how much they take of each cost.
pub fn of_terms(terms: [f64; STEP_TERMS]) -> Parts {
    let [steps, prefill_tokens, decoding, context, attention, mixed_context, spread] = terms;
    let attention = attention + prefill_tokens * ATTENTION_TOKENS;
    let mixed_context = mixed_context + context / MIXED_CONTEXT_RATIO;
    [steps, prefill_tokens, decoding, context, attention, mixed_context, spread, 0.0, 0.0, 0.0, 0.0]
}
