//! Plays a run against the scheduler, in virtual time.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::{
    cost::StepCosts,
    front_end::{FrontCosts, FrontEnd},
    limits::Limits,
    run::{Latency, Run, Sent},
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
}

/// What became of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Simulated {
    pub arrival_s: f64,
    /// `None` if the client gave up.
    pub latency: Option<Latency>,
    /// The server's gauges when it was sent.
    pub waiting: u32,
    pub kv_usage: f64,
}

/// All times are milliseconds from the first send.
struct Simulation<'a> {
    run: &'a Run,
    costs: StepCosts,
    is_async: bool,
    scheduler: Scheduler,
    front_end: FrontEnd,
    rng: ChaCha8Rng,
    now: f64,
    /// When the next step was planned.
    planned_at: f64,
    /// The places in the run of the requests, in the order of sending. A [`RequestId`] is a place in this.
    order: Vec<usize>,
    /// Times are never negative, so their bits are in their order.
    sends: BinaryHeap<Reverse<u64>>,
    flights: Vec<Flight>,
    first_without_a_token: RequestId,
    first_unexpired: usize,
}

#[derive(Clone, Copy)]
struct Flight {
    sent: f64,
    first_token: Option<f64>,
    ended: Option<f64>,
    waiting: u32,
    kv_usage: f64,
}

/// In the order of the run's requests, which have passed their check.
pub(super) fn simulate(run: &Run, limits: Limits, costs: Costs, seed: Seed) -> Vec<Simulated> {
    let mut order = Vec::from_iter(0..run.requests.len());
    let sends: Vec<_> = match run.concurrency {
        Some(concurrency) => {
            let opens = |slot: u32| Reverse((f64::from(slot) * run.opening_gap_ms.unwrap_or(0.0).abs()).to_bits());
            (0..concurrency).take(order.len()).map(opens).collect()
        }
        None => {
            order.sort_by(|one, other| run.requests[*one].arrival_s.total_cmp(&run.requests[*other].arrival_s));
            let start_s = order.first().map_or(0.0, |first| run.requests[*first].arrival_s);
            run.requests.iter().map(|sent| Reverse(((sent.arrival_s - start_s).abs() * 1000.0).to_bits())).collect()
        }
    };
    let mut simulation = Simulation {
        run,
        costs: costs.step,
        is_async: limits.async_scheduling,
        scheduler: Scheduler::new(limits),
        front_end: FrontEnd::new(costs.front),
        rng: seed.rng(),
        now: 0.0,
        planned_at: 0.0,
        flights: Vec::with_capacity(order.len()),
        order,
        sends: sends.into(),
        first_without_a_token: RequestId(0),
        first_unexpired: 0,
    };
    simulation.play();
    simulation.results()
}

impl Simulation<'_> {
    fn play(&mut self) {
        loop {
            self.send();
            self.submit();
            self.expire();
            self.coast();
            if !self.step() {
                let Some(next) = self.next_event() else { return };
                self.now = self.now.max(next);
                self.planned_at = self.now;
            }
        }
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
            let sent = self.run.requests[self.order[self.scheduler.submitted()]];
            self.scheduler.submit(sent.input_tokens, sent.output_tokens);
        }
    }

    /// The server learns that a client has left only once it has the request.
    fn expire(&mut self) {
        while let Some(deadline) = self.next_deadline().filter(|deadline| *deadline <= self.now) {
            if self.flights[self.first_unexpired].ended.is_none() {
                self.scheduler.cancel(RequestId(self.first_unexpired));
                self.send_another(deadline);
            }
            self.first_unexpired += 1;
        }
    }

    /// Jumps over the steps in which nothing happens but decoding, which are most.
    fn coast(&mut self) {
        let Some((quiet_steps @ 1.., work)) = self.scheduler.quiet_steps() else { return };
        let (first, growth) = (self.costs.millis(&work), self.costs.context * work.decoding);
        let span = self.next_event().map_or(f64::INFINITY, |next| next - self.now);
        // The sum of the steps is a quadratic, and this form of its root holds for no growth too.
        let linear = first - growth / 2.0;
        let steps_in_span = 2.0 * span / (linear + (linear * linear + 2.0 * growth * span).sqrt());
        let steps = if span > 0.0 { (quiet_steps as f64).min(steps_in_span.floor()) } else { 0.0 };
        self.scheduler.decode(steps as u64);
        self.now += steps * (linear + growth * steps / 2.0);
    }

    fn step(&mut self) -> bool {
        let Some(work) = self.scheduler.begin_step(|id| cache_hit(&self.run.requests[self.order[id.0]])) else {
            return false;
        };
        let began = self.now;
        self.now += self.costs.millis(&work) * jitter(&mut self.rng, STEP_JITTER);
        self.planned_at = if self.is_async { began } else { self.now };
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
            self.send_another(seen + pause + self.run.think_ms);
        }
        true
    }

    /// Only a closed loop has requests that are not yet due.
    fn send_another(&mut self, at: f64) {
        if self.flights.len() + self.sends.len() < self.order.len() {
            self.sends.push(Reverse(at.to_bits()));
        }
    }

    fn next_send(&self) -> Option<f64> {
        self.sends.peek().map(|Reverse(bits)| f64::from_bits(*bits))
    }

    fn next_deadline(&self) -> Option<f64> {
        Some(self.run.timeout_ms? + self.flights[..self.scheduler.submitted()].get(self.first_unexpired)?.sent)
    }

    fn next_event(&self) -> Option<f64> {
        let earlier = |one: Option<f64>, other: Option<f64>| one.zip(other).map(|(a, b)| a.min(b)).or(one).or(other);
        earlier(earlier(self.next_send(), self.front_end.next_event()), self.next_deadline())
    }

    fn results(&self) -> Vec<Simulated> {
        let mut results = vec![Simulated::default(); self.order.len()];
        for (&place, &Flight { sent, first_token, ended, waiting, kv_usage }) in self.order.iter().zip(&self.flights) {
            let latency =
                first_token.zip(ended).map(|(first, last)| Latency { ttft_ms: first - sent, e2e_ms: last - sent });
            let latency = latency.filter(|it| self.run.timeout_ms.is_none_or(|timeout| it.e2e_ms <= timeout));
            let arrival_s = self.run.concurrency.map_or(self.run.requests[place].arrival_s, |_| sent / 1000.0);
            results[place] = Simulated { arrival_s, latency, waiting, kv_usage };
        }
        results
    }
}

fn cache_hit(sent: &Sent) -> CacheHit {
    CacheHit { cached_tokens: sent.input_tokens - sent.uncached_tokens(), shared: sent.shared() }
}

fn jitter(rng: &mut ChaCha8Rng, most: f64) -> f64 {
    1.0 + most * (2.0 * rng.random::<f64>() - 1.0)
}
