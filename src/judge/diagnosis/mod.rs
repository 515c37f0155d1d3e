//! The causes of a miss. Each rule looks for its own evidence, and says nothing without it.

mod engine;
mod pods;
mod requests;
mod signs;
#[cfg(test)]
mod tests;

pub(super) use pods::{PodNames, listed, pod_figures};
pub(super) use signs::Signs;

use crate::api::{Cause, Diagnosis};

const MOST_CAUSES: usize = 4;

/// Likeliest first. A cause comes before those that it brings about: a slow pod has a long queue, and a server that is
/// out of compute soon fills its batch and its KV cache.
pub(super) fn diagnose(signs: &Signs) -> Vec<Diagnosis> {
    let (mostly_errors, some_errors) = requests::errors(signs).into_iter().partition(|_| signs.failed_mostly());
    let mut found: Vec<_> = mostly_errors;
    if signs.was_slow() {
        let (cache_misses, is_saturated) = (requests::cache_misses(signs), engine::is_saturated(signs));
        let pod = pods::uneven_routing(signs).or_else(|| pods::slow_pod(signs));
        let idle = requests::slow_when_idle(signs)
            .filter(|_| cache_misses.is_none() && !pod.iter().any(|it| it.cause == Cause::SlowPod));
        let kv_cache = engine::kv_cache_full(signs);
        let (kv_cache, kv_as_a_result) = if is_saturated { (None, kv_cache) } else { (kv_cache, None) };
        let batch = engine::batch_limit(signs).filter(|_| !is_saturated && kv_cache.is_none());
        let (first, second) = match requests::missed_without_waiting(signs) {
            true => (cache_misses, kv_cache),
            false => (kv_cache, cache_misses),
        };
        let causes = Vec::from_iter([pod, idle, first, second, batch].into_iter().flatten());
        let compute = engine::compute_bound(signs, !causes.is_empty());
        found.extend(causes.into_iter().chain(compute).chain(kv_as_a_result).chain(requests::other_traffic(signs)));
        if found.is_empty() {
            found.push(unknown(signs));
        }
    }
    found.extend::<Vec<_>>(some_errors);
    found.truncate(MOST_CAUSES);
    found
}

fn unknown(signs: &Signs) -> Diagnosis {
    match signs.queue {
        None => signs.found(
            Cause::Unknown,
            "the servers' metrics were not read, and the replies alone point to nothing".into(),
            "let inferslo read each server's metrics: call it directly, name it with --pod, or set target.metrics",
        ),
        Some(_) => signs.found(
            Cause::Unknown,
            "the servers' metrics show no full batch, no full KV cache and no slower steps".into(),
            "run a longer stage, and look at what lies between the client and the servers",
        ),
    }
}
