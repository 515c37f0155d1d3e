//! A small continuous-batching scheduler: chunked prefill, a KV budget and a prefix cache. It reads no clock.

use std::{collections::VecDeque, num::NonZeroUsize, time::Duration};

use lru::LruCache;
use tokio::sync::mpsc;

use super::Settings;

pub const BLOCK_TOKENS: u32 = 16;
/// vLLM's buckets for the tokens of a step.
pub const STEP_BUCKETS: [u64; 13] = [1, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384];

/// One generated token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub cached_tokens: u32,
    pub last: bool,
}

pub struct Sequence {
    /// The chained hashes of the prompt's whole blocks.
    blocks: Vec<u64>,
    prompt_tokens: u32,
    max_tokens: u32,
    cached: u32,
    prefilled: u32,
    generated: u32,
    /// Whether the step in progress gives it a token.
    emits: bool,
    tokens: mpsc::UnboundedSender<Token>,
}

impl Sequence {
    pub fn new(blocks: Vec<u64>, prompt_tokens: u32, max_tokens: u32) -> (Self, mpsc::UnboundedReceiver<Token>) {
        let (tokens, receiver) = mpsc::unbounded_channel();
        (
            Self { blocks, prompt_tokens, max_tokens, cached: 0, prefilled: 0, generated: 0, emits: false, tokens },
            receiver,
        )
    }

    /// Reserved in full on admission, so nothing is ever preempted.
    fn kv_tokens(&self) -> u64 {
        u64::from(self.prompt_tokens) + u64::from(self.max_tokens)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub generated_tokens: u64,
    pub requests: u64,
    /// Like vLLM, it counts only steps that give a token, and a prompt in the step that ends it.
    pub steps: u64,
    pub steps_up_to: [u64; STEP_BUCKETS.len()],
}

impl Totals {
    pub fn computed_tokens(&self) -> u64 {
        self.prompt_tokens - self.cached_tokens + self.generated_tokens
    }

    fn count_step(&mut self, tokens: u64) {
        self.steps += 1;
        self.steps_up_to.iter_mut().zip(STEP_BUCKETS).for_each(|(steps, most)| *steps += u64::from(tokens <= most));
    }
}

pub struct Engine {
    settings: Settings,
    pub waiting: VecDeque<Sequence>,
    pub running: Vec<Sequence>,
    pub totals: Totals,
    cache: LruCache<u64, ()>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(settings.kv_blocks() as usize).unwrap_or(NonZeroUsize::MIN));
        Self { settings, waiting: VecDeque::new(), running: Vec::new(), totals: Totals::default(), cache }
    }

    pub fn kv_usage(&self) -> f64 {
        self.kv_reserved() as f64 / f64::from(self.settings.kv_cache_tokens)
    }

    /// Picks the next step's work and says how long it takes. `None` when there is none.
    pub fn begin_step(&mut self) -> Option<Duration> {
        self.waiting.retain(|sequence| !sequence.tokens.is_closed());
        self.running.retain(|sequence| !sequence.tokens.is_closed());
        let decoding = self.running.iter().filter(|sequence| sequence.generated > 0).count() as u32;
        let prefill_budget = self.settings.max_num_batched_tokens.saturating_sub(decoding);
        let mut prefill = 0;
        for index in 0.. {
            if index == self.running.len() && !(prefill < prefill_budget && self.admit()) {
                break;
            }
            let sequence = &mut self.running[index];
            let chunk = (sequence.prompt_tokens - sequence.prefilled).min(prefill_budget - prefill);
            sequence.prefilled += chunk;
            sequence.emits = sequence.prefilled == sequence.prompt_tokens;
            prefill += chunk;
        }
        let Settings { step_us, prefill_us, decode_us, .. } = self.settings;
        let micros = u64::from(step_us)
            + u64::from(prefill_us) * u64::from(prefill)
            + u64::from(decode_us) * u64::from(decoding);
        (!self.running.is_empty()).then(|| Duration::from_micros(micros))
    }

    pub fn end_step(&mut self) {
        let before = self.totals.computed_tokens();
        for sequence in self.running.iter_mut().filter(|sequence| sequence.emits) {
            if sequence.generated == 0 {
                sequence.blocks.iter().rev().for_each(|block| _ = self.cache.put(*block, ()));
                self.totals.prompt_tokens += u64::from(sequence.prompt_tokens);
                self.totals.cached_tokens += u64::from(sequence.cached);
            }
            sequence.generated += 1;
            let last = sequence.generated == sequence.max_tokens;
            self.totals.generated_tokens += 1;
            self.totals.requests += u64::from(last);
            // A client that has left is noticed at the next step.
            let _ = sequence.tokens.send(Token { cached_tokens: sequence.cached, last });
        }
        if let tokens @ 1.. = self.totals.computed_tokens() - before {
            self.totals.count_step(tokens);
        }
        self.running.retain(|sequence| sequence.generated < sequence.max_tokens);
    }

    fn admit(&mut self) -> bool {
        let free = u64::from(self.settings.kv_cache_tokens).saturating_sub(self.kv_reserved());
        let has_seat = self.running.len() < self.settings.max_num_seqs as usize;
        let Some(mut sequence) = self.waiting.pop_front_if(|next| has_seat && next.kv_tokens() <= free) else {
            return false;
        };
        // The prompt's last token is always computed, as it yields the first output.
        let reusable = sequence.blocks.iter().take((sequence.prompt_tokens.saturating_sub(1) / BLOCK_TOKENS) as usize);
        sequence.cached = reusable.take_while(|block| self.cache.get(block).is_some()).count() as u32 * BLOCK_TOKENS;
        sequence.prefilled = sequence.cached;
        self.running.push(sequence);
        true
    }

    fn kv_reserved(&self) -> u64 {
        self.running.iter().map(Sequence::kv_tokens).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step's length in microseconds, where a step costs 1,000, a prefilled token 1 and a decoded one 100.
    fn steps(settings: Settings, requests: &[(u64, u32, u32)]) -> Vec<u128> {
        let mut engine = Engine::new(Settings { step_us: 1000, prefill_us: 1, decode_us: 100, ..settings });
        let mut clients = Vec::new();
        for (prompt, prompt_tokens, max_tokens) in requests {
            let blocks = (0..u64::from(prompt_tokens / BLOCK_TOKENS)).map(|block| prompt * 1000 + block).collect();
            let (sequence, client) = Sequence::new(blocks, *prompt_tokens, *max_tokens);
            engine.waiting.push_back(sequence);
            clients.push(client);
        }
        std::iter::from_fn(|| engine.begin_step().map(|step| step.as_micros()).inspect(|_| engine.end_step())).collect()
    }

    #[test]
    fn each_limit_shapes_the_steps() {
        let roomy = Settings::default();
        let two = [(1, 64, 2), (2, 64, 2)];
        assert_eq!(steps(roomy.clone(), &two), [1128, 1200]);
        assert_eq!(steps(Settings { max_num_seqs: 1, ..roomy.clone() }, &two), [1064, 1100, 1064, 1100]);
        assert_eq!(steps(Settings { kv_cache_tokens: 100, ..roomy.clone() }, &two), [1064, 1100, 1064, 1100]);
        assert_eq!(steps(Settings { max_num_batched_tokens: 50, ..roomy }, &two), [1050, 1050, 1128, 1100]);
    }

    #[test]
    fn a_repeated_prompt_computes_only_its_last_block() {
        assert_eq!(steps(Settings { max_num_seqs: 1, ..Settings::default() }, &[(1, 64, 1), (1, 64, 1)]), [1064, 1016]);
    }
}
