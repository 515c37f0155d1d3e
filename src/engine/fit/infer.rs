//! The limits that nobody gave, where the runs show them.

use std::iter::zip;

use super::{
    batches::peak_context,
    parts::{self, Parts},
    refine::{Problem, Solution},
};
use crate::{
    base::Seed,
    engine::{
        limits::{KnownLimits, Limits},
        run::{Latency, Run},
        simulation::simulate,
    },
};

/// Other costs can mimic much of a limit, so a value has to leave only so much of the misfit to be believed.
const MUST_LEAVE: f64 = 0.7;
/// The same for a limit on the batch or the cache, if the queue never stood still.
const UNSEEN_MUST_LEAVE: f64 = 0.2;
const ROUNDS: usize = 2;
/// Of the most context that was seen. It may be too high, since a preempted request seems to go on decoding.
const KV_SHARES: [f64; 4] = [1.02, 0.93, 0.83, 0.72];
/// The queue stood still if it did so many times longer than it would with no limit.
const STALL_FACTOR: f64 = 2.0;
const TOKEN_BUDGETS: [u32; 3] = [512, 4096, 8192];
/// vLLM's default on large GPUs.
const MORE_SEQS: u32 = 1024;

/// What is given, and vLLM's defaults for the rest unless the runs have passed them.
pub fn assumed(runs: &[Run], given: KnownLimits) -> Limits {
    let mut limits = Limits::VLLM_DEFAULTS;
    let batch = runs.iter().map(Run::peak_batch).max().unwrap_or(0);
    // Ends are seen late, so a batch can seem a little larger than it was.
    if batch > limits.max_num_seqs + limits.max_num_seqs / 10 {
        limits.max_num_seqs = batch.max(MORE_SEQS);
    }
    limits.with(given)
}

/// Keeps the one other value of a limit that helps most, for as long as one does. It returns those that it kept.
pub fn infer(problem: &mut Problem, solution: &mut Solution, given: KnownLimits) -> KnownLimits {
    let mut inferred = KnownLimits::default();
    loop {
        // Refined costs have bent to make up for a missing limit, and the first estimate has not.
        let has_stalled = problem.subjects.iter().any(|subject| stalled(subject.run, problem.limits, &problem.start));
        let with = |value: KnownLimits| {
            let mut other = problem.clone();
            other.limits = problem.limits.with(value);
            (value, other.descend(other.best_of([problem.start, solution.parts]), ROUNDS))
        };
        let is_believed = |(value, other): &(KnownLimits, Solution)| {
            let would_stall = value.max_num_seqs.or(value.kv_cache_tokens).is_some();
            other.misfit < solution.misfit * if would_stall && !has_stalled { UNSEEN_MUST_LEAVE } else { MUST_LEAVE }
        };
        let believed = alternatives(problem, given.or(inferred)).into_iter().map(with).filter(is_believed);
        let Some((value, better)) = believed.min_by(|one, other| one.1.misfit.total_cmp(&other.1.misfit)) else {
            return inferred;
        };
        (problem.limits, *solution, inferred) = (problem.limits.with(value), better, inferred.or(value));
    }
}

/// Chance alone can make a false limit fit better, by putting a closed loop into the right kind of waves.
fn stalled(run: &Run, limits: Limits, parts: &Parts) -> bool {
    let simulated = simulate(run, limits.with(run.limits), parts::costs(parts), Seed(0));
    let simulated =
        zip(&run.requests, simulated).filter_map(|(sent, it)| Some((it.arrival_s, sent.latency.and(it.latency)?)));
    longest_stall(run.scored().map(|(sent, latency)| (sent.arrival_s, latency)))
        > longest_stall(simulated) * STALL_FACTOR
}

/// The longest time that a request waited while none got its first token.
fn longest_stall(requests: impl Iterator<Item = (f64, Latency)>) -> f64 {
    let mut requests = Vec::from_iter(requests.map(|(sent, latency)| (sent, sent + latency.ttft_ms / 1000.0)));
    requests.sort_by(|one, other| one.1.total_cmp(&other.1));
    requests.windows(2).map(|pair| pair[1].1 - pair[1].0.max(pair[0].1)).fold(0.0, f64::max)
}

fn alternatives(problem: &Problem, settled: KnownLimits) -> Vec<KnownLimits> {
    let (runs, none) = (|| problem.subjects.iter().map(|subject| subject.run), KnownLimits::default());
    let context = runs().map(peak_context).fold(0.0, f64::max);
    let longest = runs().flat_map(|run| &run.requests).map(|sent| sent.input_tokens + sent.output_tokens).max();
    let seqs = KnownLimits { max_num_seqs: runs().map(Run::peak_batch).max(), ..none };
    let kv_sizes =
        KV_SHARES.map(|share| KnownLimits { kv_cache_tokens: Some((context * share) as u32).max(longest), ..none });
    let budgets = TOKEN_BUDGETS.map(|tokens| KnownLimits { max_num_batched_tokens: Some(tokens), ..none });
    let all = [seqs, KnownLimits { async_scheduling: Some(false), ..none }].into_iter().chain(kv_sizes).chain(budgets);
    all.filter(|value| settled.or(*value) != settled).collect()
}
