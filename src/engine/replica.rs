//! One server in virtual time: its scheduler and its front end. All times are milliseconds from the start of a run.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{
    cost::StepCosts,
    front_end::{FrontCosts, FrontEnd},
    limits::Limits,
    run::{Latency, Sent},
    scheduler::Scheduler,
    sequence::{CacheHit, RequestId},
};
use crate::base::Seed;

/// With no noise, requests of equal lengths would stay in step as no real ones do.
const STEP_JITTER: f64 = 0.02;
const FRONT_JITTER: f64 = 0.35;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    #[serde(flatten)]
    pub step: StepCosts,
    #[serde(flatten)]
    pub front: FrontCosts,
}

impl Costs {
    pub(super) fn named(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let step = ["step", "prefillToken", "decodeSeq", "context", "attention", "mixedContext", "spread"];
        let front = ["latency", "deliverSeq", "frontRequest", "frontFinish"];
        step.into_iter().zip(self.step.terms()).chain(front.into_iter().zip(self.front.terms()))
    }

    pub(super) fn times(self, factor: f64) -> Self {
        let [step, prefill_token, decode_seq, context, attention, mixed_context, spread] =
            self.step.terms().map(|millis| millis * factor);
        let [latency, deliver_seq, front_request, front_finish] = self.front.terms().map(|millis| millis * factor);
        Self {
            step: StepCosts { step, prefill_token, decode_seq, context, attention, mixed_context, spread },
            front: FrontCosts { latency, deliver_seq, front_request, front_finish },
        }
    }
}

pub(super) struct Replica {
    costs: StepCosts,
    is_async: bool,
    timeout_ms: Option<f64>,
    pub scheduler: Scheduler,
    front_end: FrontEnd,
    rng: ChaCha8Rng,
    /// While it is stepping, this is when the step ends.
    now: f64,
    is_stepping: bool,
    /// When the next step was planned.
    planned_at: f64,
    /// In the order of sending. A [`RequestId`] is a place in this.
    pub requests: Vec<Sent>,
    /// Times are never negative, so their bits are in their order.
    sends: BinaryHeap<Reverse<u64>>,
    pub flights: Vec<Flight>,
    endings: VecDeque<Ending>,
    first_without_a_token: RequestId,
    first_unexpired: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub sent: f64,
    first_token: Option<f64>,
    ended: Option<f64>,
    /// The server's gauges when it was sent.
    pub waiting: u32,
    pub kv_usage: f64,
}

/// A request that its client has had the last of, or has given up on.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub id: RequestId,
    /// When the client can send another in its place.
    pub frees_at: f64,
}

impl Replica {
    pub fn new(limits: Limits, costs: Costs, timeout_ms: Option<f64>, seed: Seed) -> Self {
        let (now, is_stepping, planned_at, requests, sends, flights, endings, first_unexpired) = Default::default();
        Self {
            costs: costs.step,
            is_async: limits.async_scheduling,
            timeout_ms,
            scheduler: Scheduler::new(limits),
            front_end: FrontEnd::new(costs.front),
            rng: seed.rng(),
            now,
            is_stepping,
            planned_at,
            requests,
            sends,
            flights,
            endings,
            first_without_a_token: RequestId(0),
            first_unexpired,
        }
    }

    /// Each send takes the next of `requests`.
    pub fn send_at(&mut self, time: f64) {
        self.sends.push(Reverse(time.abs().to_bits()));
    }

    /// Goes on until a request ends, or until `horizon`. The caller promises to send nothing earlier than that.
    pub fn next_ending(&mut self, horizon: f64) -> Option<Ending> {
        loop {
            if let Some(ending) = self.endings.pop_front() {
                return Some(ending);
            }
            if self.now > horizon {
                return None;
            }
            if self.is_stepping {
                self.end_step();
                continue;
            }
            self.send();
            self.submit();
            self.expire();
            if self.endings.is_empty() {
                self.coast(horizon);
                if !self.begin_step() {
                    self.now = self.now.max(self.next_event().filter(|next| *next <= horizon)?);
                    self.planned_at = self.now;
                }
            }
        }
    }

    /// Until then, nothing happens unless it is sent something.
    pub fn wakes_at(&self) -> Option<f64> {
        if self.is_stepping { Some(self.now) } else { Some(self.next_event()?.max(self.now)) }
    }

    /// `None` if the client gave up.
    pub fn latency(&self, &Flight { sent, first_token, ended, .. }: &Flight) -> Option<Latency> {
        let latency = Latency { ttft_ms: first_token? - sent, e2e_ms: ended? - sent };
        self.timeout_ms.is_none_or(|timeout| latency.e2e_ms <= timeout).then_some(latency)
    }

    fn send(&mut self) {
        while let Some(sent) = self.next_send().filter(|sent| *sent <= self.now) {
            self.sends.pop();
            let (waiting, kv_usage) = (self.scheduler.waiting(), self.scheduler.kv_usage());
            self.flights.push(Flight { sent, first_token: None, ended: None, waiting, kv_usage });
            self.front_end.receive(sent);
        }
        self.front_end.take_in(self.now, || jitter(&mut self.rng, FRONT_JITTER));
    }

    fn submit(&mut self) {
        while self.front_end.hand_over(self.planned_at) {
            let sent = &self.requests[self.scheduler.submitted()];
            self.scheduler.submit(sent.input_tokens, sent.output_tokens);
        }
    }

    /// The server learns that a client has left only once it has the request.
    fn expire(&mut self) {
        while let Some(deadline) = self.next_deadline().filter(|deadline| *deadline <= self.now) {
            let id = RequestId(self.first_unexpired);
            if self.flights[id.0].ended.is_none() {
                self.scheduler.cancel(id);
                self.endings.push_back(Ending { id, frees_at: deadline });
            }
            self.first_unexpired += 1;
        }
    }

    /// Jumps over the steps in which nothing happens but decoding, which are most.
    fn coast(&mut self, horizon: f64) {
        let Some((quiet_steps @ 1.., work)) = self.scheduler.quiet_steps() else { return };
        let (first, growth) = (self.costs.millis(&work), self.costs.context * work.decoding);
        let span = self.next_event().map_or(horizon, |next| next.min(horizon)) - self.now;
        // The sum of the steps is a quadratic, and this form of its root holds for no growth too.
        let linear = first - growth / 2.0;
        let steps_in_span = 2.0 * span / (linear + (linear * linear + 2.0 * growth * span).sqrt());
        let steps = if span > 0.0 { (quiet_steps as f64).min(steps_in_span.floor()) } else { 0.0 };
        self.scheduler.decode(steps as u64);
        self.now += steps * (linear + growth * steps / 2.0);
    }

    fn begin_step(&mut self) -> bool {
        let Some(work) = self.scheduler.begin_step(|id| cache_hit(&self.requests[id.0])) else { return false };
        let began = self.now;
        self.now += self.costs.millis(&work) * jitter(&mut self.rng, STEP_JITTER);
        self.planned_at = if self.is_async { began } else { self.now };
        self.is_stepping = true;
        true
    }

    fn end_step(&mut self) {
        self.is_stepping = false;
        self.send();
        let tokens = f64::from(self.scheduler.running());
        let started = self.first_without_a_token.0;
        self.first_without_a_token = self.scheduler.first_without_a_token(self.first_without_a_token);
        for flight in &mut self.flights[started..self.first_without_a_token.0] {
            flight.first_token = Some(self.front_end.deliver(self.now, tokens));
        }
        while let Some(id) = self.scheduler.take_ended() {
            let seen = self.front_end.deliver(self.now, tokens);
            self.flights[id.0].ended = Some(seen);
            let pause = self.front_end.wind_up(self.now, jitter(&mut self.rng, FRONT_JITTER));
            self.endings.push_back(Ending { id, frees_at: seen + pause });
        }
    }

    fn next_send(&self) -> Option<f64> {
        self.sends.peek().map(|Reverse(bits)| f64::from_bits(*bits))
    }

    fn next_deadline(&self) -> Option<f64> {
        Some(self.timeout_ms? + self.flights[..self.scheduler.submitted()].get(self.first_unexpired)?.sent)
    }

    fn next_event(&self) -> Option<f64> {
        let earlier = |one: Option<f64>, other: Option<f64>| one.zip(other).map(|(a, b)| a.min(b)).or(one).or(other);
        earlier(earlier(self.next_send(), self.front_end.next_event()), self.next_deadline())
    }
}

fn cache_hit(sent: &Sent) -> CacheHit {
    CacheHit { cached_tokens: sent.input_tokens - sent.uncached_tokens(), shared: sent.shared() }
}

fn jitter(rng: &mut ChaCha8Rng, most: f64) -> f64 {
    1.0 + most * (2.0 * rng.random::<f64>() - 1.0)
}
