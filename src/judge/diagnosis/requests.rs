//! The causes that the replies themselves show.

use super::{
    engine::NOTABLY_SLOWER,
    signs::{Signs, about},
};
use crate::{
    api::{Cause, Diagnosis, PodFigures},
    base::text::clip,
    measure::{Failure, FailureClass, Limit, Subsets},
};

/// An idle server that takes this much of a limit leaves no room for any load.
const NO_ROOM: f64 = 0.9;
/// Fewer requests than this may be a cold start.
const FEWEST_TELLING: u64 = 3;
/// Under a higher concurrency for each pod, a stage has no idle moment.
const LIGHT_CONCURRENCY: usize = 8;
/// A workload that shares less gains little from a cache.
const LEAST_SHARED_PERCENT: f64 = 30.0;
/// Of the hits that the workload allows.
const POOR_HITS: f64 = 0.6;

pub(super) fn errors(signs: &Signs) -> Option<Diagnosis> {
    use FailureClass::*;
    let held_back = |class: FailureClass| if class == Skipped { signs.counts.held_back } else { 0 };
    let failures = signs.counts.failures.0.iter().map(|(class, count)| (*class, count - held_back(*class)));
    let (class, count) = failures.filter(|(class, count)| *class != Timeout && *count > 0).max_by_key(|it| it.1)?;
    let example = signs.tally.failure_examples.get(&class).and_then(|examples| examples.first());
    let (example, own_advice) = example.map(|text| Failure::parts_of(text)).unzip();
    // A verdict's message has the evidence alone, and this advice is too sure to leave out of it.
    let setting = own_advice.flatten().map(|advice| format!("; {advice}")).unwrap_or_default();
    let example = example.map(|text| format!(" ({}){setting}", clip(text, 160))).unwrap_or_default();
    let advice = match class {
        Http4xx => "check the model's name, the key, and that a prompt and its reply fit in the server's context",
        Http429 => "the server or its gateway sheds load: raise its limit, or add replicas",
        Connect => "check the address, and that the server is up",
        Skipped => "raise the worker's open-file limit, or load.workers",
        _ => "read the server's log, and see whether it restarted",
    };
    let advice = own_advice.flatten().unwrap_or(advice);
    // A pod's count has all classes, so all the others are taken to be its own.
    let own = |pod: &PodFigures| pod.failed.unwrap_or(0).saturating_sub(signs.counts.failures.total() - count);
    let failing = signs.pods.iter().map(|(pod, _)| pod).find(|pod| own(pod) * 5 >= count * 4);
    let pod = failing.filter(|_| count >= FEWEST_TELLING).map(|pod| pod.name.clone());
    let place = pod.as_ref().map(|name| format!(", most of them on pod {name}")).unwrap_or_default();
    let evidence = format!("{count} of {} requests failed as {class}{place}{example}", signs.counts.sent());
    Some(Diagnosis { pod, ..signs.found(Cause::Errors, evidence, advice) })
}

pub(super) fn slow_when_idle(signs: &Signs) -> Option<Diagnosis> {
    let (limit, alone) = (signs.limit(), &signs.subsets().alone);
    let allowed = signs.allowed_ms(limit).filter(|_| signs.others_load().is_none())?;
    let had_no_company = alone.requests >= FEWEST_TELLING || signs.queue.is_some_and(|queue| queue.peak_batch == 1);
    let evidence = match limit {
        _ if signs.counts.succeeded.requests == 0 && alone.failed > 0 && had_no_company => {
            Some("no request ended within load.requestTimeout, not even one that found the server idle".into())
        }
        Limit::Tpot => by_idle_steps(signs, limit, allowed),
        _ if limit == Limit::Ttft || signs.idle_step_ms.is_none() => by_lone_requests(signs, limit),
        _ => by_idle_steps(signs, limit, allowed),
    }?;
    let advice =
        "use a faster accelerator, a smaller model or shorter requests, or loosen the limit; replicas will not help";
    Some(signs.found(Cause::SlowWhenIdle, evidence, advice))
}

fn by_idle_steps(signs: &Signs, limit: Limit, allowed: f64) -> Option<String> {
    let (subsets, pods) = (signs.subsets(), signs.pods.len().max(1));
    let is_light = signs.report.concurrency.is_none_or(|slots| slots as usize <= LIGHT_CONCURRENCY * pods);
    let step = signs.idle_step_ms.filter(|_| is_light)?;
    let (what, idle) = match subsets.late_replies.value().filter(|_| limit == Limit::E2e) {
        Some(tokens) => {
            (format!("a reply of {tokens:.0} tokens"), subsets.alone.ttft_ms().unwrap_or(step) + step * (tokens - 1.0))
        }
        None => ("a token".into(), step),
    };
    (idle >= allowed * NO_ROOM)
        .then(|| format!("{what} takes about {} ms on an idle server, and the limit is {allowed} ms", about(idle)))
}

fn by_lone_requests(signs: &Signs, limit: Limit) -> Option<String> {
    let (alone, counts) = (&signs.subsets().alone, &signs.counts);
    let (over, over_alone) = (signs.over(limit), alone.over.get(limit));
    // The first request soon has company, which may slow down all of it but its first token.
    if limit == Limit::Ttft && over > 0 && counts.met.get(limit) == 0 {
        return Some(format!("no request met the {limit} limit, not even the first, which found the server idle"));
    }
    if alone.requests >= FEWEST_TELLING {
        // Requests that had the server to themselves missed at least half as often as all did.
        let is_alike = over_alone >= 2 && over_alone * 2 * counts.sent() >= over * alone.requests;
        let evidence = format!("{over_alone} of the {} requests that found the server idle", alone.requests);
        return is_alike.then(|| format!("{evidence} were over the {limit} limit too"));
    }
    let is_unloaded = signs.has_queued() == Some(false) && signs.slowdown().is_some_and(|it| it < NOTABLY_SLOWER);
    (over > 0 && is_unloaded)
        .then(|| format!("{over} were over the {limit} limit with no queue, and steps nearly as short as idle ones"))
}

pub(super) fn cache_misses(signs: &Signs) -> Option<Diagnosis> {
    let Subsets { cold, warm, .. } = signs.subsets();
    let shared = signs.shared_percent.filter(|percent| *percent >= LEAST_SHARED_PERCENT)?;
    let by_replies = signs.report.summary.tokens.as_ref().and_then(|tokens| tokens.cached_percent);
    let hits = by_replies.or(signs.report.server.and_then(|server| server.cache_hit_percent))?;
    // No cache shortens a step that only decodes.
    let is_about_prompts = signs.limit() == Limit::Ttft || signs.slowdown().is_none_or(|it| it >= NOTABLY_SLOWER);
    let cold_ones_miss = warm.requests >= FEWEST_TELLING
        && cold.missed() * 3 >= signs.missed().max(1) * 2
        && cold.missed() * warm.requests >= 3 * warm.missed() * cold.requests;
    (is_about_prompts && (hits < shared * POOR_HITS || cold_ones_miss)).then(|| {
        let (missed, all) = (cold.missed(), signs.missed());
        let contrast = if cold_ones_miss { format!("; {missed} of the {all} misses had a cold prefix") } else { String::new() };
        signs.found(
            Cause::CacheMisses,
            format!("{hits:.0}% of prompt tokens came from the prefix cache, where the workload shares {shared:.0}%{contrast}"),
            "turn prefix caching on, enlarge the KV cache, or route by prefix; if the cache was only cold, set load.warmup",
        )
    })
}

/// A queue would hold up the requests with a cached prefix too, and would spare those that came alone.
pub(super) fn missed_without_waiting(signs: &Signs) -> bool {
    let Subsets { alone, warm, .. } = signs.subsets();
    warm.missed() * 2 < warm.requests || (alone.requests >= FEWEST_TELLING && alone.missed() * 2 >= alone.requests)
}

pub(super) fn other_traffic(signs: &Signs) -> Option<Diagnosis> {
    Some(signs.found(
        Cause::OtherTraffic,
        format!("the servers made {:.1} tokens for each of ours, so they also served others", signs.others_load()?),
        "run when the servers are quiet, or add replicas for both loads",
    ))
}
