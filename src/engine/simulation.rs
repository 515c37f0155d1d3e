//! Plays a run against one replica.

use super::{
    limits::Limits,
    replica::{Costs, Replica},
    run::{Latency, Run},
};
use crate::base::Seed;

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

/// In the order of the run's requests, which have passed their check.
pub(super) fn simulate(run: &Run, limits: Limits, costs: Costs, seed: Seed) -> Vec<Simulated> {
    let (mut replica, mut order) =
        (Replica::new(limits, costs, run.timeout_ms, seed), Vec::from_iter(0..run.requests.len()));
    let opening = run.concurrency.map_or(order.len(), |slots| order.len().min(slots as usize));
    if run.concurrency.is_some() {
        (0..opening).for_each(|slot| replica.send_at(slot as f64 * run.opening_gap_ms.unwrap_or(0.0)));
    } else {
        order.sort_by(|one, other| run.requests[*one].arrival_s.total_cmp(&run.requests[*other].arrival_s));
        let start_s = order.first().map_or(0.0, |first| run.requests[*first].arrival_s);
        order.iter().for_each(|place| replica.send_at((run.requests[*place].arrival_s - start_s) * 1000.0));
    }
    replica.requests = order.iter().map(|place| run.requests[*place]).collect();

    let mut unsent = opening..order.len();
    while let Some(ending) = replica.next_ending(f64::INFINITY) {
        unsent.next().into_iter().for_each(|_| replica.send_at(ending.frees_at + run.think_ms));
    }

    let mut results = vec![Simulated::default(); order.len()];
    for (place, flight) in order.into_iter().zip(&replica.flights) {
        let arrival_s = run.concurrency.map_or(run.requests[place].arrival_s, |_| flight.sent / 1000.0);
        results[place] = Simulated {
            arrival_s,
            latency: replica.latency(flight),
            waiting: flight.waiting,
            kv_usage: flight.kv_usage,
        };
    }
    results
}
