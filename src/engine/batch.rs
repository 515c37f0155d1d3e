//! The requests that are decoding. They all gain a token in each step, so a step costs the same however many there are.

use std::collections::BTreeMap;

use super::sequence::{Prefix, RequestId, Sequence};

#[derive(Default)]
pub(super) struct Batch {
    steps: u64,
    /// By the step that gives the last token. Each is as it will be then.
    sequences: BTreeMap<(u64, RequestId), Sequence>,
    context: u64,
    /// The part of `context` that is another request's too.
    repeated: u64,
    sharers: BTreeMap<Prefix, u32>,
}

impl Batch {
    pub fn len(&self) -> u32 {
        self.sequences.len() as u32
    }

    pub fn context(&self) -> u64 {
        self.context
    }

    pub fn stored_context(&self) -> u64 {
        self.context - self.repeated
    }

    /// How much of `prefix` is stored already.
    pub fn holds(&self, prefix: Prefix) -> u32 {
        if self.sharers.contains_key(&prefix) { prefix.tokens } else { 0 }
    }

    pub fn ids(&self) -> impl Iterator<Item = RequestId> {
        self.sequences.keys().map(|(_, id)| *id)
    }

    /// The steps up to and with the next that ends a request.
    pub fn steps_to_an_end(&self) -> Option<u64> {
        self.sequences.first_key_value().map(|((last_step, _), _)| last_step - self.steps)
    }

    pub fn advance(&mut self, steps: u64) {
        self.steps += steps;
        self.context += steps * u64::from(self.len());
    }

    pub fn join(&mut self, sequence: Sequence) {
        self.context += u64::from(sequence.tokens);
        if sequence.shared.tokens > 0 {
            self.repeated += u64::from(self.holds(sequence.shared));
            *self.sharers.entry(sequence.shared).or_default() += 1;
        }
        let at_its_end = Sequence { tokens: sequence.tokens + sequence.tokens_left, tokens_left: 0, ..sequence };
        self.sequences.insert((self.steps + u64::from(sequence.tokens_left), sequence.id), at_its_end);
    }

    pub fn take_ended(&mut self) -> Option<Sequence> {
        let (key, sequence) = self.sequences.first_entry().filter(|it| it.key().0 == self.steps)?.remove_entry();
        Some(self.release(key.0, sequence))
    }

    pub fn take(&mut self, id: RequestId) -> Option<Sequence> {
        let key = *self.sequences.keys().find(|key| key.1 == id)?;
        self.sequences.remove(&key).map(|sequence| self.release(key.0, sequence))
    }

    fn release(&mut self, last_step: u64, at_its_end: Sequence) -> Sequence {
        let tokens_left = (last_step - self.steps) as u32;
        let sequence = Sequence { tokens: at_its_end.tokens - tokens_left, tokens_left, ..at_its_end };
        self.context -= u64::from(sequence.tokens);
        match self.sharers.get_mut(&sequence.shared) {
            Some(1) => _ = self.sharers.remove(&sequence.shared),
            Some(sharers) => {
                *sharers -= 1;
                self.repeated -= u64::from(sequence.shared.tokens);
            }
            None => {}
        }
        sequence
    }
}
