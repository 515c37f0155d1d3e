//! All that stands between a client's clock and the scheduler: the API server, the network and the client itself.
//!
//! Both programs are mostly one event loop. While it takes in a request or winds one up, everything else waits.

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
pub(super) struct FrontEnd {
    costs: FrontCosts,
    free_at: f64,
    last_seen: f64,
}

impl FrontEnd {
    pub fn new(costs: FrontCosts) -> Self {
        Self { costs, free_at: 0.0, last_seen: 0.0 }
    }

    /// When the scheduler has the request.
    pub fn take_in(&mut self, sent: f64, jitter: f64) -> f64 {
        self.free_at = self.free_at.max(sent) + self.costs.front_request * jitter;
        self.free_at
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
