//! The search for the fewest replicas that meet an SLO, and the load that they are tried under.

use std::time::Duration;

use anyhow::{Context, ensure};

use crate::{
    api::{BenchmarkRunSpec, Load, Slo, Span, Stage},
    measure::ModelSlo,
};

pub const MAX_REPLICAS: u32 = 4096;
/// With fewer requests in flight on each, replicas hardly hold each other's up.
const NEARLY_IDLE: f64 = 0.25;
/// A stage is tried for five minutes and so many requests, or at a high rate for as little as two minutes.
const STEADY_SECONDS: [f64; 2] = [120.0, 300.0];
const STEADY_REQUESTS: [f64; 2] = [2000.0, 20_000.0];
const STEADY_LAPS: u64 = 20;

/// How a number of replicas fared.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub passed: bool,
    /// By how many points the attainment passed its target, where it was lowest.
    pub margin: f64,
    /// The requests in flight on each, where there were most.
    pub in_flight: f64,
}

/// `None` if no number is enough. It takes few attempts if the answer is near `guess`.
pub fn fewest(guess: u32, mut attempt: impl FnMut(u32) -> anyhow::Result<Attempt>) -> anyhow::Result<Option<u32>> {
    let (mut too_few, mut enough, mut last) = (0, guess, attempt(guess)?);
    while !last.passed {
        let (before, next) = (last, if enough == guess { enough + 1 } else { enough * 2 });
        if enough >= MAX_REPLICAS {
            return Ok(None);
        }
        (too_few, enough) = (enough, next.min(MAX_REPLICAS));
        last = attempt(enough)?;
        // Each doubling gains about half of what the last one did.
        let at_best = last.margin + 2.0 * (last.margin - before.margin).max(0.0);
        if !last.passed && enough >= 2 * too_few && last.in_flight < NEARLY_IDLE && at_best < 0.0 {
            return Ok(None);
        }
    }
    while enough - too_few > 1 {
        let next = if enough == guess { enough - 1 } else { too_few.midpoint(enough) };
        *(if attempt(next)?.passed { &mut enough } else { &mut too_few }) = next;
    }
    Ok(Some(enough))
}

/// Only what a plan is about: the stages that count, once each, judged by their attainment alone.
pub fn as_planned(spec: &BenchmarkRunSpec) -> anyhow::Result<BenchmarkRunSpec> {
    ensure!(ModelSlo::all(spec).iter().any(|slo| slo.enforced), "a plan needs an slo that is enforced");
    let mut stages = Vec::from_iter(spec.load.stages.iter().filter(|stage| stage.enforce).cloned());
    // Replicas that are enough for a ramp's mean would miss at its peak.
    for stage in &mut stages {
        stage.rate = stage.rate.into_iter().chain(stage.ramp_to.take()).reduce(f64::max);
    }
    if let Some(search) = &spec.load.search {
        let rate = search
            .required_rate
            .context("load.search has no rate to plan for; set requiredRate, or give load.stages")?;
        let duration = Some(search.step_duration);
        stages.push(Stage { rate: Some(rate), duration, ..Stage::BLANK });
    }
    ensure!(!stages.is_empty() || spec.workload.trace.is_some(), "a plan needs a stage that is enforced");
    let mut spec = spec.clone();
    spec.load = Load { stages, search: None, repeats: None, abort_on: None, ..spec.load };
    for slo in spec.slo.iter_mut().chain(spec.models.iter_mut().flat_map(|model| &mut model.slo)) {
        *slo = Slo { min_requests: Some(1), confidence_percent: None, ..slo.clone() };
    }
    Ok(spec)
}

/// With each stage long enough for its queue and its KV cache to settle, and no longer. A short one hides an overload.
pub fn steady(spec: &BenchmarkRunSpec) -> BenchmarkRunSpec {
    // Sessions grow for as long as their users think, so theirs are never shortened.
    let has_sessions = spec.workload.has_sessions();
    let steady = |stage: &Stage| match (stage.rate, stage.concurrency) {
        (Some(rate), _) => {
            let wanted = STEADY_SECONDS[1].max(STEADY_REQUESTS[0] / rate);
            let length = wanted.min(STEADY_SECONDS[0].max(STEADY_REQUESTS[1] / rate));
            let length = if has_sessions { length.max(seconds(stage).unwrap_or(0.0)) } else { length };
            Stage { duration: Some(Span(Duration::from_secs(length as u64))), requests: None, ..stage.clone() }
        }
        (_, slots) => {
            let requests = (STEADY_LAPS * u64::from(slots.unwrap_or(1))).max(STEADY_REQUESTS[0] as u64);
            Stage { duration: None, requests: Some(requests), ..stage.clone() }
        }
    };
    let mut spec = spec.clone();
    spec.load.stages = spec.load.stages.iter().map(steady).collect();
    spec
}

/// How long a stage sends for, if that can be told beforehand.
pub fn seconds(stage: &Stage) -> Option<f64> {
    stage.duration.map(|time| time.0.as_secs_f64()).or_else(|| Some(stage.requests? as f64 / stage.rate?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_search_finds_the_fewest_from_any_guess_and_quickly_from_a_good_one(needed in 1..=MAX_REPLICAS, guess in 1..300u32) {
            for guess in [guess, needed] {
                let mut attempts = 0;
                let found = fewest(guess, |replicas| {
                    attempts += 1;
                    Ok(Attempt { passed: replicas >= needed, margin: -50.0, in_flight: 9.0 })
                });
                prop_assert_eq!(found.unwrap(), Some(needed));
                let most = if guess == needed { 2 } else { 26 };
                prop_assert!(attempts <= most);
            }
        }
    }

    #[test]
    fn the_search_gives_up_only_once_more_replicas_gain_too_little() {
        // Requests miss on an idle server, and more of them when they meet another.
        for (missed_when_idle, expected) in [(4.5, Some(32)), (6.0, None), (100.0, None)] {
            let mut most = 0;
            let found = fewest(1, |replicas| {
                most = most.max(replicas);
                let in_flight = 1.0 / f64::from(replicas);
                let margin = 5.0 - missed_when_idle - 16.0 * in_flight;
                Ok(Attempt { passed: margin >= 0.0, margin, in_flight })
            });
            assert_eq!((found.unwrap(), most <= 32), (expected, true), "{missed_when_idle}");
        }
    }
}
