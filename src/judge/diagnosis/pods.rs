//! Each pod's figures, and the causes that lie in the differences between them.

use std::collections::BTreeMap;

use super::signs::{Signs, about};
use crate::{
    api::{Cause, Diagnosis, PodFigures, PodsReport},
    measure::{Limit, Queue, StageTally, percent},
};

const SLOWEST_LISTED: usize = 12;
const FASTEST_LISTED: usize = 4;
/// A pod with fewer requests has no latency to speak of.
const FEWEST_REQUESTS: u64 = 3;
/// A pod is overfed with so many times its share, if that is also so many deviations past what chance gives the busiest.
const OVERFED: f64 = 1.3;
const DEVIATIONS: f64 = 1.7;

/// By address.
pub type PodNames = BTreeMap<String, String>;

/// Slowest first. Empty unless there are several pods.
pub fn pod_figures(tally: &StageTally, names: &PodNames) -> Vec<(PodFigures, Queue)> {
    let activities = tally.own_activity().into_iter().flat_map(|activity| &activity.pods);
    let mut pods = BTreeMap::from_iter(activities.map(|pod| (&*pod.figures.name, (pod.figures.clone(), pod.queue))));
    let called = &tally.subsets.by_endpoint;
    // One endpoint that is no pod is a gateway or a Service.
    for (url, subset) in
        called.iter().filter(|(url, _)| called.len() > 1 || pods.contains_key(&***url)).collect::<Vec<_>>()
    {
        let (pod, _) = pods.entry(url).or_default();
        (pod.requests, pod.failed) = (Some(subset.requests), Some(subset.failed));
        pod.attainment_percent = percent(subset.good, subset.requests);
        (pod.ttft_mean_ms, pod.tpot_mean_ms) = (subset.ttft_ms(), subset.tpot_ms());
    }
    if pods.len() < 2 {
        return Vec::new();
    }
    let name = |url: &str| names.get(url).cloned().unwrap_or_else(|| url.into());
    let mut pods =
        Vec::from_iter(pods.into_iter().map(|(url, (pod, queue))| (PodFigures { name: name(url), ..pod }, queue)));
    let slowness = |pod: &PodFigures| match (pod.ttft_mean_ms, pod.failed) {
        (None, Some(1..)) => f64::INFINITY,
        (ttft, _) => ttft.unwrap_or(0.0) * pod.tpot_mean_ms.unwrap_or(1.0),
    };
    pods.sort_by(|(one, _), (other, _)| slowness(other).total_cmp(&slowness(one)));
    pods
}

/// So few that a status stays small. A pod that a diagnosis names is always among them.
pub fn listed(stage: u32, pods: &[(PodFigures, Queue)], diagnosis: &[Diagnosis]) -> Option<PodsReport> {
    let is_named = |pod: &PodFigures| diagnosis.iter().any(|it| it.pod.as_ref() == Some(&pod.name));
    let is_listed = |(place, pod): &(usize, &PodFigures)| {
        *place < SLOWEST_LISTED || place + FASTEST_LISTED >= pods.len() || is_named(pod)
    };
    let each = pods.iter().map(|(pod, _)| pod).enumerate().filter(is_listed).map(|(_, pod)| pod.clone()).collect();
    (!pods.is_empty()).then_some(PodsReport { stage, count: pods.len() as u32, each })
}

/// A figure of one pod, and the median of the others'.
fn beside_others(signs: &Signs, pod: &PodFigures, of: fn(&PodFigures) -> Option<f64>) -> Option<(f64, f64)> {
    let others = signs.pods.iter().filter(|(other, _)| other.name != pod.name).filter_map(|(other, _)| of(other));
    let mut others = Vec::from_iter(others);
    others.sort_by(f64::total_cmp);
    let middle = [others.len().checked_sub(1)? / 2, others.len() / 2].map(|place| others[place] / 2.0);
    Some((of(pod)?, middle[0] + middle[1]))
}

/// About how many deviations chance alone puts the highest of so many pods above their mean.
fn extreme(signs: &Signs) -> f64 {
    (2.0 * (signs.pods.len() as f64).ln()).sqrt()
}

fn times((ours, theirs): (f64, f64)) -> f64 {
    ours / theirs
}

pub(super) fn uneven_routing(signs: &Signs) -> Option<Diagnosis> {
    let all = signs.pods.iter().map(|(pod, _)| pod.requests).sum::<Option<u64>>()?;
    let (pod, _) = signs.pods.iter().max_by_key(|(pod, _)| pod.requests)?;
    let (count, requests) = (signs.pods.len() as f64, pod.requests? as f64);
    let share = all as f64 / count;
    let is_overfed = requests >= share * OVERFED
        && requests - share >= (DEVIATIONS + extreme(signs)) * (share * (1.0 - 1.0 / count)).sqrt();
    // A router that sends more to a faster pod is doing its job.
    let latencies = [|it: &PodFigures| it.ttft_mean_ms, |it: &PodFigures| it.tpot_mean_ms];
    let suffers = latencies.into_iter().any(|of| beside_others(signs, pod, of).is_none_or(|both| times(both) >= 1.2));
    (is_overfed && requests > 0.0 && pod.ttft_mean_ms.is_some() && suffers).then(|| Diagnosis {
        pod: Some(pod.name.clone()),
        ..signs.found(
            Cause::UnevenRouting,
            format!("pod {} got {requests} of {all} requests, where an even share is {share:.0}", pod.name),
            "route by load, or weigh prefix affinity less; a Service balances connections and not requests",
        )
    })
}

pub(super) fn slow_pod(signs: &Signs) -> Option<Diagnosis> {
    signs.pods.iter().take(SLOWEST_LISTED).filter(|_| !signs.tally.has_alike_pods).find_map(|(pod, queue)| {
        pod.requests.filter(|requests| *requests >= FEWEST_REQUESTS)?;
        let load = times(beside_others(signs, pod, |it| Some(it.requests? as f64))?).max(1.0);
        let (what, (ours, theirs)) = slow_steps(signs, pod, load).or_else(|| slow_start(signs, pod, *queue, load))?;
        let (name, ours, theirs) = (&pod.name, about(ours), about(theirs));
        Some(Diagnosis {
            pod: Some(name.clone()),
            ..signs.found(
                Cause::SlowPod,
                format!("pod {name} took {ours} ms {what} and the others {theirs} ms, which its load does not explain"),
                "compare its node, its accelerator and its flags with the others', or delete it",
            )
        })
    })
}

/// `load` is its requests as a multiple of the others'. The busier equal pods are, the more they differ by chance.
fn slow_steps(signs: &Signs, pod: &PodFigures, load: f64) -> Option<(&'static str, (f64, f64))> {
    let tpots = beside_others(signs, pod, |it| it.tpot_mean_ms)?;
    let busy = signs.idle_step_ms.map_or(2.0, |idle| (tpots.1 / idle).max(1.0));
    let by_chance = (busy - 1.0).min(1.0) * extreme(signs) / (pod.requests? as f64).sqrt();
    (times(tpots) >= (1.2 + 0.25 * busy + by_chance) * load.powf(busy)).then_some(("a token", tpots))
}

fn slow_start(signs: &Signs, pod: &PodFigures, queue: Queue, load: f64) -> Option<(&'static str, (f64, f64))> {
    let ttfts = beside_others(signs, pod, |it| it.ttft_mean_ms)?;
    let others_are_fast = signs.allowed_ms(Limit::Ttft).is_some_and(|allowed| ttfts.1 < allowed / 2.0);
    // Where all pods have one limit, any of them may be the one that a burst fills.
    let has_own_limit = signs.queue.is_some_and(|all| queue.peak_batch < all.peak_batch) && queue.for_kv == 0;
    let was_at_a_limit = queue.at_peak + queue.for_kv > queue.waiting / 2;
    (times(ttfts) >= 4.0 && load <= 1.15 && others_are_fast && (has_own_limit || !was_at_a_limit))
        .then_some(("to a first token", ttfts))
}
