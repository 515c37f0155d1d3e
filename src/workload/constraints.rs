//! What a run and its server ask of a workload.

use std::sync::Arc;

use super::{context::ContextLimit, tokenizer::Tokenizer, words::Words};
use crate::{api::Protocol, base::Seed};

pub struct Constraints {
    pub seed: Seed,
    pub words: Words,
    pub tokenizer: Option<Arc<Tokenizer>>,
    pub shares: Vec<f64>,
    pub protocol: Protocol,
    pub context: ContextLimit,
    /// Of any one stage, as far as that can be told.
    pub most_requests: u64,
}
