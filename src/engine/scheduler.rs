//! vLLM's first-come-first-served scheduler: continuous batching, chunked prefill, and preemption for KV cache.

use std::collections::VecDeque;

use super::{
    batch::Batch,
    cost::Work,
    limits::{BLOCK_TOKENS, Limits},
    sequence::{CacheHit, Prefix, RequestId, Sequence},
};

/// A request's last block is half empty, on average.
const SLACK_TOKENS: u64 = BLOCK_TOKENS as u64 / 2;

pub struct Scheduler {
    limits: Limits,
    submitted: usize,
    waiting: VecDeque<Sequence>,
    /// A prompt is cut only where the budget ends, so there is at most one that is partly done, and it is the newest.
    prefilling: Option<Sequence>,
    batch: Batch,
    /// Under asynchronous scheduling, what has ended was still there when the next step was planned.
    lingering: Room,
    /// Ever.
    stored_tokens: u64,
    preemptions: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Room {
    seqs: u32,
    tokens: u64,
}

impl Scheduler {
    pub fn new(limits: Limits) -> Self {
        let (waiting, batch, lingering) = Default::default();
        Self { limits, submitted: 0, waiting, prefilling: None, batch, lingering, stored_tokens: 0, preemptions: 0 }
    }

    /// Both lengths are at least 1.
    pub fn submit(&mut self, input_tokens: u32, output_tokens: u32) -> RequestId {
        let (id, shared) = (RequestId(self.submitted), Prefix::default());
        let (tokens, tokens_left) = (input_tokens, output_tokens);
        self.waiting.push_back(Sequence { id, tokens, tokens_left, computed: 0, shared, preempted_at: None });
        self.submitted += 1;
        id
    }

    /// The request gets no more tokens, and its room is free for the next step.
    pub fn cancel(&mut self, id: RequestId) {
        match self.waiting.binary_search_by_key(&id, |sequence| sequence.id) {
            Ok(place) => self.waiting.remove(place),
            Err(_) => self.prefilling.take_if(|sequence| sequence.id == id).or_else(|| self.batch.take(id)),
        };
    }

    pub fn waiting(&self) -> u32 {
        self.waiting.len() as u32
    }

    pub fn running(&self) -> u32 {
        self.batch.len() + u32::from(self.prefilling.is_some())
    }

    pub fn preemptions(&self) -> u64 {
        self.preemptions
    }

    pub fn kv_usage(&self) -> f64 {
        self.limits.kv_cache_tokens.map_or(0.0, |size| (self.used_tokens() as f64 / f64::from(size)).min(1.0))
    }

    /// Those that the step in progress gives a token.
    pub fn emitting(&self) -> impl Iterator<Item = RequestId> {
        self.batch.ids()
    }

    /// Plans a step, unless there is nothing to do. `cache` is asked about each request that is next in line.
    pub fn begin_step(&mut self, mut cache: impl FnMut(RequestId) -> CacheHit) -> Option<Work> {
        if self.running() == 0 {
            self.lingering = Room::default();
        }
        let has_preempted = self.make_room();
        let mut work = self.decoding_work();
        let mut budget = self.prefill_budget();
        self.decode(1);
        while budget > 0 {
            let next = self.prefilling.take().or_else(|| if has_preempted { None } else { self.admit(&mut cache) });
            let Some(mut sequence) = next else { break };
            let chunk = budget.min(sequence.tokens - sequence.computed);
            work.prefill(sequence.computed, chunk);
            sequence.computed += chunk;
            self.stored_tokens += u64::from(chunk);
            budget -= chunk;
            self.prefilling = Some(sequence).filter(|it| it.computed < it.tokens);
            if self.prefilling.is_none() {
                // The step that ends a prompt gives a token.
                self.batch.join(Sequence {
                    tokens: sequence.tokens + 1,
                    tokens_left: sequence.tokens_left - 1,
                    ..sequence
                });
            }
        }
        self.lingering = Room::default();
        (self.running() > 0).then_some(work)
    }

    /// Ends the step: each call gives a request that has had its last token, until there is none.
    pub fn take_ended(&mut self) -> Option<RequestId> {
        let before = self.used_tokens();
        let ended = self.batch.take_ended()?;
        if self.limits.async_scheduling {
            self.lingering.seqs += 1;
            self.lingering.tokens += before.saturating_sub(self.used_tokens());
        }
        Some(ended.id)
    }

    pub(super) fn submitted(&self) -> usize {
        self.submitted
    }

    /// All requests before this one have had a token, or have been cancelled.
    pub(super) fn first_without_a_token(&self, known: RequestId) -> RequestId {
        let mut pending = self.prefilling.iter().chain(&self.waiting).map(|sequence| sequence.id);
        pending.find(|id| *id >= known).unwrap_or(RequestId(self.submitted))
    }

    /// How many of the next steps would only decode, and end nothing, if no request came or went. With the first's work.
    pub(super) fn quiet_steps(&self) -> Option<(u64, Work)> {
        let is_settled = self.prefilling.is_none() && self.lingering == Room::default();
        let steps = self.batch.steps_to_an_end().filter(|_| is_settled && !self.may_admit())? - 1;
        Some((steps.min(self.free_tokens() / u64::from(self.batch.len())), self.decoding_work()))
    }

    pub(super) fn decode(&mut self, steps: u64) {
        self.batch.advance(steps);
        self.stored_tokens += steps * u64::from(self.batch.len());
    }

    /// Preempts the newest requests until the others can go on. The oldest always does.
    fn make_room(&mut self) -> bool {
        let before = self.preemptions;
        while self.running() > 1 && self.tokens_needed() > self.free_tokens() {
            let newest_decoding = |batch: &mut Batch| {
                let sequence = batch.take(batch.ids().max()?)?;
                Some(Sequence { computed: sequence.tokens - 1, ..sequence })
            };
            let Some(newest) = self.prefilling.take().or_else(|| newest_decoding(&mut self.batch)) else { break };
            self.waiting.push_front(Sequence { preempted_at: Some(self.stored_tokens), ..newest });
            self.preemptions += 1;
        }
        self.preemptions > before
    }

    /// A request at the head of the queue that does not fit holds up the rest.
    fn admit(&mut self, cache: &mut impl FnMut(RequestId) -> CacheHit) -> Option<Sequence> {
        let next = self.waiting.front_mut()?;
        if next.preempted_at.is_none() {
            let hit = cache(next.id);
            (next.computed, next.shared) = (hit.cached_tokens, hit.shared);
        }
        let may_admit = self.may_admit();
        let mut next = self.waiting.pop_front_if(|_| may_admit)?;
        // Its blocks stay in the prefix cache until they are taken for others.
        if let Some(then) = next.preempted_at {
            let kept = u64::from(next.computed).saturating_sub(self.stored_tokens - then) as u32;
            next.computed = kept.max(self.batch.holds(next.shared));
        }
        Some(next)
    }

    fn may_admit(&self) -> bool {
        let fits = |next: &Sequence| self.own_tokens(next, next.tokens) + SLACK_TOKENS <= self.free_tokens();
        let has_seat = self.running() + self.lingering.seqs < self.limits.max_num_seqs;
        self.waiting.front().is_some_and(|next| self.running() == 0 || (has_seat && fits(next)))
    }

    fn decoding_work(&self) -> Work {
        let (context, stored_context) = (self.batch.context() as f64, self.batch.stored_context() as f64);
        Work { decoding: self.batch.len().into(), context, stored_context, ..Work::default() }
    }

    fn prefill_budget(&self) -> u32 {
        self.limits.max_num_batched_tokens.saturating_sub(self.batch.len())
    }

    fn tokens_needed(&self) -> u64 {
        let chunk = self.prefilling.map_or(0, |it| self.prefill_budget().min(it.tokens - it.computed));
        u64::from(self.batch.len()) + u64::from(chunk)
    }

    fn own_tokens(&self, sequence: &Sequence, tokens: u32) -> u64 {
        tokens.saturating_sub(self.batch.holds(sequence.shared)).into()
    }

    fn used_tokens(&self) -> u64 {
        let prefilled = self.prefilling.map_or(0, |sequence| self.own_tokens(&sequence, sequence.computed));
        self.batch.stored_context() + prefilled + u64::from(self.running()) * SLACK_TOKENS
    }

    fn free_tokens(&self) -> u64 {
        let size = self.limits.kv_cache_tokens.map_or(u64::MAX, u64::from);
        size.saturating_sub(self.used_tokens() + self.lingering.tokens)
    }
}
