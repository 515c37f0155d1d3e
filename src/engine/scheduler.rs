//! A small continuous-batching scheduler: chunked prefill, a KV budget and a prefix cache.

use std::{collections::VecDeque, num::NonZeroUsize, time::Duration};

use lru::LruCache;

use super::{cost::CostModel, totals::Totals};

pub const BLOCK_TOKENS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub max_num_seqs: u32,
    pub max_num_batched_tokens: u32,
    pub kv_cache_tokens: u32,
}

impl Limits {
    pub fn kv_blocks(&self) -> u32 {
        self.kv_cache_tokens / BLOCK_TOKENS
    }
}

/// Both lengths are at least 1, and together they fit in the KV cache.
pub struct Request {
    /// The chained hashes of the prompt's whole blocks.
    pub blocks: Vec<u64>,
    pub prompt_tokens: u32,
    pub max_tokens: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u64);

/// One generated token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub cached_tokens: u32,
    pub last: bool,
}

/// A request inside the engine.
struct Sequence {
    id: RequestId,
    request: Request,
    cached: u32,
    prefilled: u32,
    generated: u32,
    /// Whether the step in progress gives it a token.
    emits: bool,
}

impl Sequence {
    /// Reserved in full on admission, so nothing is ever preempted.
    fn kv_tokens(&self) -> u64 {
        u64::from(self.request.prompt_tokens) + u64::from(self.request.max_tokens)
    }
}

pub struct Engine {
    limits: Limits,
    cost: CostModel,
    submitted: u64,
    waiting: VecDeque<Sequence>,
    running: Vec<Sequence>,
    totals: Totals,
    cache: LruCache<u64, ()>,
}

impl Engine {
    pub fn new(limits: Limits, cost: CostModel) -> Self {
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(limits.kv_blocks() as usize).unwrap_or(NonZeroUsize::MIN));
        let (waiting, running, totals) = Default::default();
        Self { limits, cost, submitted: 0, waiting, running, totals, cache }
    }

    pub fn submit(&mut self, request: Request) -> RequestId {
        let id = RequestId(self.submitted);
        self.submitted += 1;
        self.waiting.push_back(Sequence { id, request, cached: 0, prefilled: 0, generated: 0, emits: false });
        id
    }

    /// The request gets no more tokens, and its room is free for the next step.
    pub fn cancel(&mut self, id: RequestId) {
        self.waiting.retain(|sequence| sequence.id != id);
        self.running.retain(|sequence| sequence.id != id);
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn kv_usage(&self) -> f64 {
        self.kv_reserved() as f64 / f64::from(self.limits.kv_cache_tokens)
    }

    /// Picks the next step's work and says how long it takes. `None` when there is none.
    pub fn begin_step(&mut self) -> Option<Duration> {
        let decoding = self.running.iter().filter(|sequence| sequence.generated > 0).count() as u32;
        let prefill_budget = self.limits.max_num_batched_tokens.saturating_sub(decoding);
        let mut prefill = 0;
        for index in 0.. {
            if index == self.running.len() && !(prefill < prefill_budget && self.admit()) {
                break;
            }
            let sequence = &mut self.running[index];
            let chunk = (sequence.request.prompt_tokens - sequence.prefilled).min(prefill_budget - prefill);
            sequence.prefilled += chunk;
            sequence.emits = sequence.prefilled == sequence.request.prompt_tokens;
            prefill += chunk;
        }
        (!self.running.is_empty()).then(|| self.cost.step(prefill, decoding))
    }

    /// The tokens of the step that [`Self::begin_step`] began.
    pub fn end_step(&mut self) -> Vec<(RequestId, Token)> {
        let mut tokens = Vec::new();
        let before = self.totals.computed_tokens();
        for sequence in self.running.iter_mut().filter(|sequence| sequence.emits) {
            if sequence.generated == 0 {
                sequence.request.blocks.iter().rev().for_each(|block| _ = self.cache.put(*block, ()));
                self.totals.prompt_tokens += u64::from(sequence.request.prompt_tokens);
                self.totals.cached_tokens += u64::from(sequence.cached);
            }
            sequence.generated += 1;
            let last = sequence.generated == sequence.request.max_tokens;
            self.totals.generated_tokens += 1;
            self.totals.requests += u64::from(last);
            tokens.push((sequence.id, Token { cached_tokens: sequence.cached, last }));
        }
        if let computed @ 1.. = self.totals.computed_tokens() - before {
            self.totals.count_step(computed);
        }
        self.running.retain(|sequence| sequence.generated < sequence.request.max_tokens);
        tokens
    }

    fn admit(&mut self) -> bool {
        let free = u64::from(self.limits.kv_cache_tokens).saturating_sub(self.kv_reserved());
        let has_room = self.running.len() < self.limits.max_num_seqs as usize;
        let Some(mut sequence) = self.waiting.pop_front_if(|next| has_room && next.kv_tokens() <= free) else {
            return false;
        };
        // The prompt's last token is always computed, as it yields the first output.
        let reusable = sequence
            .request
            .blocks
            .iter()
            .take((sequence.request.prompt_tokens.saturating_sub(1) / BLOCK_TOKENS) as usize);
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

    const ROOMY: Limits = Limits { max_num_seqs: 256, max_num_batched_tokens: 2048, kv_cache_tokens: 4096 };

    /// A step costs 1,000 microseconds, a prefilled token 1 and a decoded one 100.
    fn engine(limits: Limits) -> Engine {
        let [per_step, per_prompt_token, per_decoding_request] = [1000, 1, 100].map(Duration::from_micros);
        Engine::new(limits, CostModel { per_step, per_prompt_token, per_decoding_request })
    }

    fn request(prompt: u64, prompt_tokens: u32, max_tokens: u32) -> Request {
        let blocks = (0..u64::from(prompt_tokens / BLOCK_TOKENS)).map(|block| prompt * 1000 + block).collect();
        Request { blocks, prompt_tokens, max_tokens }
    }

    /// Each step's length in microseconds.
    fn steps(limits: Limits, requests: impl IntoIterator<Item = Request>) -> Vec<u128> {
        let mut engine = engine(limits);
        requests.into_iter().for_each(|request| _ = engine.submit(request));
        std::iter::from_fn(|| engine.begin_step().map(|step| step.as_micros()).inspect(|_| _ = engine.end_step()))
            .collect()
    }

    #[test]
    fn each_limit_shapes_the_steps() {
        let two = || [request(1, 64, 2), request(2, 64, 2)];
        assert_eq!(steps(ROOMY, two()), [1128, 1200]);
        assert_eq!(steps(Limits { max_num_seqs: 1, ..ROOMY }, two()), [1064, 1100, 1064, 1100]);
        assert_eq!(steps(Limits { kv_cache_tokens: 100, ..ROOMY }, two()), [1064, 1100, 1064, 1100]);
        assert_eq!(steps(Limits { max_num_batched_tokens: 50, ..ROOMY }, two()), [1050, 1050, 1128, 1100]);
    }

    #[test]
    fn a_repeated_prompt_computes_only_its_last_block() {
        assert_eq!(steps(Limits { max_num_seqs: 1, ..ROOMY }, [request(1, 64, 1), request(1, 64, 1)]), [1064, 1016]);
    }

    #[test]
    fn a_cancelled_request_gets_no_more_tokens_and_frees_its_room() {
        let mut engine = engine(Limits { max_num_seqs: 1, ..ROOMY });
        let [running, waiting, kept] = [1, 2, 3].map(|prompt| engine.submit(request(prompt, 64, 2)));
        let step = |engine: &mut Engine| {
            engine.begin_step()?;
            Some(Vec::from_iter(engine.end_step().into_iter().map(|(id, token)| (id, token.last))))
        };
        assert_eq!(step(&mut engine), Some(vec![(running, false)]));
        engine.cancel(running);
        engine.cancel(waiting);
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| step(&mut engine))), [[(kept, false)], [(kept, true)]]);
        assert_eq!((engine.kv_usage(), engine.totals().requests), (0.0, 1));
    }
}
