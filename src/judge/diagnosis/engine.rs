//! The causes inside a server: its batch, its KV cache and its compute.

use super::signs::{Signs, about};
use crate::{
    api::{Cause, Diagnosis},
    measure::Limit,
};

/// With tokens so many times as slow as on an idle server, no larger batch would give a fifth more of them.
const SATURATED: f64 = 6.0;
const LOADED: f64 = 2.0;
pub(super) const NOTABLY_SLOWER: f64 = 1.5;

/// Whether even an endless batch would be too slow. A batch shares out only that part of a step which an idle one has too.
pub(super) fn is_saturated(signs: &Signs) -> bool {
    let served = signs.report.summary.throughput.map(|rates| rates.requests_per_second);
    let overload =
        signs.report.rate.and(signs.report.achieved_rate).zip(served).map_or(1.0, |(sent, done)| sent / done);
    signs.slowdown().is_some_and(|times| times >= SATURATED || (times >= LOADED && overload > times / (times - 1.0)))
}

pub(super) fn kv_cache_full(signs: &Signs) -> Option<Diagnosis> {
    let (queue, pods) = (signs.queue?, signs.activities().iter().map(|pod| &pod.figures));
    let preemptions: u64 = pods.clone().filter_map(|pod| pod.preemptions).sum();
    let fullest = pods.filter_map(|pod| pod.kv_usage_max_percent).reduce(f64::max)?;
    let waited = queue.for_kv > 0 && queue.for_kv * 2 >= queue.waiting && signs.limit() != Limit::Tpot;
    (waited || (preemptions > 0 && preemptions * 10 >= signs.missed())).then(|| {
        let preempted = if preemptions > 0 { format!(", and {preemptions} were preempted") } else { String::new() };
        signs.found(
            Cause::KvCacheFull,
            format!(
                "the KV cache was up to {fullest:.0}% used with at most {} requests running, while up to {} waited{preempted}",
                queue.peak_batch, queue.longest
            ),
            "give the cache more memory (--gpu-memory-utilization, --kv-cache-dtype fp8), or add replicas",
        )
    })
}

pub(super) fn batch_limit(signs: &Signs) -> Option<Diagnosis> {
    // Where no request got past its first token, the batch may stand at one prompt that takes all of each step.
    let has_decoded = signs.tally.replied_tokens() > signs.counts.succeeded.requests;
    let queue = signs.queue.filter(|_| has_decoded && signs.limit() != Limit::Tpot)?;
    let (longest, batch) = (queue.longest, queue.peak_batch);
    let has_cheap_steps = signs.slowdown().is_none_or(|times| times < LOADED);
    // A burst of long prompts also has its longest queue beside its largest batch, but only for a moment.
    let is_lasting = has_cheap_steps || queue.at_peak > longest.into();
    if queue.at_peak > 0 && queue.at_peak * 2 >= queue.waiting && is_lasting {
        return Some(signs.found(
            Cause::BatchLimit,
            format!("up to {longest} requests waited while the batch stood at {batch}, and went no higher"),
            "raise --max-num-seqs, or llama.cpp's --parallel; if it is higher already, raise --max-num-batched-tokens",
        ));
    }
    let times = signs.slowdown().filter(|times| *times < LOADED && longest > 2 && signs.has_queued() == Some(true))?;
    Some(signs.found(
        Cause::BatchLimit,
        format!(
            "up to {longest} requests waited, though a token took only {times:.1} times as long as on an idle server"
        ),
        "raise --max-num-batched-tokens, so that a step takes in more of the prompts",
    ))
}

/// Beside another cause, it takes more evidence.
pub(super) fn compute_bound(signs: &Signs, has_another_cause: bool) -> Option<Diagnosis> {
    let (limit, slowdown) = (signs.limit(), signs.slowdown());
    let is_slowed = |least: f64| slowdown.is_some_and(|times| times >= least);
    let is_shown = match (limit, signs.queue) {
        _ if has_another_cause => is_slowed(SATURATED / 2.0),
        (Limit::Tpot, _) => slowdown.is_some(),
        // Without gauges, a wait could as well be for a seat or for KV cache.
        (_, None) => is_slowed(SATURATED / 2.0),
        (_, Some(_)) => is_slowed(NOTABLY_SLOWER) || signs.has_queued() == Some(true),
    };
    let tokens = signs.report.summary.tpot_ms.zip(signs.idle_step_ms).map(|(loaded, idle)| {
        let [mean, p95, idle] = [loaded.mean, loaded.p95, idle].map(about);
        format!("a token took {mean} ms on average and {p95} ms at p95, against about {idle} ms on an idle server")
    });
    let prompts = signs.queue.filter(|_| signs.has_queued() == Some(true) && limit != Limit::Tpot);
    let prompts = prompts.map(|queue| format!("up to {} requests waited their turn", queue.longest));
    let advice = match limit {
        Limit::Tpot => "add replicas; a lower --max-num-batched-tokens or --max-num-seqs trades TTFT for TPOT",
        _ => "add replicas, or use a faster accelerator or a smaller model; a larger batch would not help",
    };
    let evidence = Vec::from_iter(tokens.into_iter().chain(prompts)).join("; ");
    is_shown.then(|| signs.found(Cause::ComputeBound, evidence, advice))
}
