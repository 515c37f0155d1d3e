//! All that stands between a client's clock and the scheduler: the API server, the network and the client itself.
//!
//! Both programs are mostly one event loop. While it takes in requests or winds one up, everything else waits. It hands
//! over together all the requests that it finds when it is free, so a burst reaches the scheduler late and whole.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrontCosts {
    /// There and back. It holds up nothing else.
    pub latency: f64,
    /// How much later a step's tokens are seen, for each of them.
    pub deliver_seq: f64,
    /// The loop's time to take in a request.
    pub front_request: f64,
    /// The loop's time after a request's last token.
    pub front_finish: f64,
}

pub(super) const FRONT_TERMS: usize = 4;

impl FrontCosts {
    pub(super) fn terms(&self) -> [f64; FRONT_TERMS] {
        [self.latency, self.deliver_seq, self.front_request, self.front_finish]
    }
}

/// All times are milliseconds from the start of a run.
#[derive(Default)]
pub(super) struct FrontEnd {
    costs: FrontCosts,
    free_at: f64,
    last_seen: f64,
    /// When each request was sent that the loop has not come to.
    held: VecDeque<f64>,
    /// When each request that it has come to will be the scheduler's.
    taken_in: VecDeque<f64>,
}

impl FrontEnd {
    pub fn new(costs: FrontCosts) -> Self {
        Self { costs, ..Self::default() }
    }

    pub fn receive(&mut self, sent: f64) {
        self.held.push_back(sent);
    }

    pub fn take_in(&mut self, now: f64, mut jitter: impl FnMut() -> f64) {
        while let Some(start) = self.next_round().filter(|start| *start <= now) {
            self.free_at = start;
            let mut count = 0;
            while self.held.pop_front_if(|sent| *sent <= start).is_some() {
                self.free_at += self.costs.front_request * jitter();
                count += 1;
            }
            self.taken_in.extend(std::iter::repeat_n(self.free_at, count));
        }
    }

    /// Whether the oldest request was ready for the scheduler by then. If so it has left.
    pub fn hand_over(&mut self, by: f64) -> bool {
        self.taken_in.pop_front_if(|ready| *ready <= by).is_some()
    }

    pub fn next_event(&self) -> Option<f64> {
        self.taken_in.front().copied().or_else(|| self.next_round())
    }

    fn next_round(&self) -> Option<f64> {
        self.held.front().map(|sent| sent.max(self.free_at))
    }

    /// When the client sees one of the `tokens` that a step made at `made`.
    pub fn deliver(&mut self, made: f64, tokens: f64) -> f64 {
        let seen = made.max(self.free_at) + self.costs.latency + self.costs.deliver_seq * tokens;
        self.last_seen = self.last_seen.max(seen);
        self.last_seen
    }

    /// How long the client takes from a last token to its next request.
    pub fn wind_up(&mut self, made: f64, jitter: f64) -> f64 {
        let millis = self.costs.front_finish * jitter;
        self.free_at = self.free_at.max(made) + millis;
        millis
    }
}
