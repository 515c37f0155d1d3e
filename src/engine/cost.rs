//! How long a step takes.

use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CostModel {
    pub per_step: Duration,
    pub per_prompt_token: Duration,
    pub per_decoding_request: Duration,
}

impl CostModel {
    pub(super) fn step(&self, prompt_tokens: u32, decoding_requests: u32) -> Duration {
        self.per_step + self.per_prompt_token * prompt_tokens + self.per_decoding_request * decoding_requests
    }
}
