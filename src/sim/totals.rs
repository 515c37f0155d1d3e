//! What an engine has done so far, counted as vLLM counts it.

/// vLLM's buckets for the tokens of a step.
pub const STEP_BUCKETS: [u64; 13] = [1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384];

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub generated_tokens: u64,
    pub requests: u64,
    /// The waits for first tokens and for later ones, each as a count and a sum of seconds.
    pub first_tokens: (u64, f64),
    pub gaps: (u64, f64),
    /// Like vLLM, it counts only steps that give a token, and a prompt in the step that ends it.
    pub steps: u64,
    pub steps_up_to: [u64; STEP_BUCKETS.len()],
}

impl Totals {
    pub fn computed_tokens(&self) -> u64 {
        self.prompt_tokens - self.cached_tokens + self.generated_tokens
    }

    pub(super) fn count_step(&mut self, tokens: u64) {
        self.steps += 1;
        self.steps_up_to.iter_mut().zip(STEP_BUCKETS).for_each(|(steps, most)| *steps += u64::from(tokens <= most));
    }
}
