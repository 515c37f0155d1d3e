//! How long a request the server takes.

/// The most that a chat template is taken to add for each message after the first.
pub const TOKENS_OF_A_ROLE: u32 = 8;

/// By default there is no limit, or none that is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContextLimit {
    /// Of a prompt and its reply together.
    pub total: Option<u32>,
    pub input: Option<u32>,
}

impl ContextLimit {
    /// The longest reply to a prompt of `input` tokens.
    pub fn room(self, input: u32) -> u32 {
        if self.input.is_some_and(|most| input > most) {
            return 0;
        }
        self.total.map_or(u32::MAX, |total| total.saturating_sub(input))
    }

    pub fn holds(self, input: u32, output: u32) -> bool {
        self.room(input) >= output && [self.total, self.input].into_iter().flatten().all(|most| input <= most)
    }

    pub fn less(self, tokens: u32) -> Self {
        let [total, input] = [self.total, self.input].map(|limit| Some(limit?.saturating_sub(tokens)));
        Self { total, input }
    }
}
