mod files;
mod fitting;
mod recording;
mod scheduling;
mod simulating;

use std::iter::zip;

use rand::Rng;

use super::{EngineModel, KnownLimits, Limits, Run, Sent};
use crate::base::Seed;

const ROOMY: Limits =
    Limits { max_num_seqs: 256, max_num_batched_tokens: 2048, kv_cache_tokens: None, async_scheduling: false };

fn sent(arrival_s: f64, input_tokens: u32, output_tokens: u32) -> Sent {
    Sent { arrival_s, input_tokens, output_tokens, ..Sent::default() }
}

/// Its lengths are from half of these to one and a half.
fn closed_loop(concurrency: u32, count: usize, input: u32, output: u32) -> Run {
    let mut rng = Seed(concurrency.into()).nth(input.into()).rng();
    let mut near = |tokens: u32| rng.random_range(tokens / 2..=tokens * 3 / 2);
    let requests = (0..count).map(|_| sent(0.0, near(input), near(output))).collect();
    Run { name: format!("{concurrency} of {input}"), concurrency: Some(concurrency), requests, ..Run::default() }
}

/// As a client of `server` would have seen it.
fn measured(server: &EngineModel, mut run: Run, told: KnownLimits) -> Run {
    let simulated = server.simulate(&run, Seed(99)).unwrap();
    zip(&mut run.requests, simulated)
        .for_each(|(sent, it)| (sent.arrival_s, sent.latency) = (it.arrival_s, it.latency));
    Run { limits: told, ..run }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}
