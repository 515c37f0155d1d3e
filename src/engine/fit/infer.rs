//! The limits that nobody gave, where the runs show them.

use std::iter::zip;

use super::{
    batches::peak_context,
    parts,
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
const ROUNDS: usize = 2;
/// Of the most context that was seen. It may be too high, since a preempted request seems to go on decoding.
const KV_SHARES: [f64; 4] = [1.02, 0.93, 0.83, 0.72];
/// A limit on the batch or the cache is tried only if the queue stood still so many times longer than it would without.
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

/// Tries other values for each limit in turn, and returns those that it kept.
pub fn infer(problem: &mut Problem, solution: &mut Solution, given: KnownLimits) -> KnownLimits {
    let mut inferred = KnownLimits::default();
    let has_stalled = problem.subjects.iter().any(|subject| stalled(subject.run, problem.limits, solution));
    for values in alternatives(problem, given, has_stalled) {
        let with = |value: KnownLimits| {
            let mut other = problem.clone();
            other.limits = problem.limits.with(value);
            (value, other.descend(solution.parts, ROUNDS))
        };
        let best = values.into_iter().map(with).min_by(|one, other| one.1.misfit.total_cmp(&other.1.misfit));
        if let Some((value, better)) = best.filter(|(_, other)| other.misfit < solution.misfit * MUST_LEAVE) {
            (problem.limits, *solution, inferred) = (problem.limits.with(value), better, inferred.or(value));
        }
    }
    inferred
}

/// Chance alone can make a false limit fit better, by putting a closed loop into the right kind of waves.
fn stalled(run: &Run, limits: Limits, solution: &Solution) -> bool {
    let simulated = simulate(run, limits.with(run.limits), parts::costs(&solution.parts), Seed(0));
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

fn alternatives(problem: &Problem, given: KnownLimits, has_stalled: bool) -> [Vec<KnownLimits>; 4] {
    let (runs, none) = (|| problem.subjects.iter().map(|subject| subject.run), KnownLimits::default());
    let batch = runs().map(Run::peak_batch).max();
    let context = runs().map(peak_context).fold(0.0, f64::max);
    let longest = runs().flat_map(|run| &run.requests).map(|sent| sent.input_tokens + sent.output_tokens).max();
    let kv_size = |share: f64| Some((context * share) as u32).max(longest);
    let unless = |is_settled: bool, values: &[KnownLimits]| if is_settled { Vec::new() } else { values.to_vec() };
    [
        unless(given.max_num_seqs.is_some() || !has_stalled, &[KnownLimits { max_num_seqs: batch, ..none }]),
        unless(
            given.kv_cache_tokens.is_some() || !has_stalled,
            &KV_SHARES.map(|it| KnownLimits { kv_cache_tokens: kv_size(it), ..none }),
        ),
        unless(given.async_scheduling.is_some(), &[KnownLimits { async_scheduling: Some(false), ..none }]),
        unless(
            given.max_num_batched_tokens.is_some(),
            &TOKEN_BUDGETS.map(|tokens| KnownLimits { max_num_batched_tokens: Some(tokens), ..none }),
        ),
    ]
}
