//! The longer hold that confirms a search's answer. A short step can end before a queue or a KV cache has filled.

use std::time::Duration;

use crate::{
    api::{BenchmarkRunSpec, Search, StageReport},
    judge::{FinishedStage, Ledger},
    measure::{CONFIDENCE_PERCENT, ModelSlo, StageTally, Track, wilson},
};

const SHORTEST_IN_STEPS: f64 = 3.0;
pub(super) const LONGEST_IN_STEPS: u64 = 10;
/// A server settles within a few replies' time, and it takes many more to meet a burst of arrivals.
const LENGTH_IN_REPLIES: f64 = 25.0;
/// From each third of a hold to the next.
const GROWTH: f64 = 1.08;
/// How far a KV cache's growth is followed. Bursts of arrivals make one that is far from full swell for a while.
const THIRDS_AHEAD: f64 = 6.0;
/// The fewest requests that miss together, and not each by its own chance.
const SPELL: f64 = 5.0;
/// The shortest and the longest step down. A hold with so few good requests takes the longest.
const STEP_DOWN_PERCENT: (f64, f64) = (5.0, 10.0);
const FAR_OFF_PERCENT: f64 = 60.0;
/// After so many holds, each step down is twice as long as the last, so that a search always ends soon.
const PATIENT_HOLDS: usize = 4;
/// The ratio of a rate at the edge to the capacity. Of simulated searches, one in five gave too much without it.
pub(super) const MARGIN: f64 = 1.05;

/// In steps of the search. `passed` is the step whose rate is to be confirmed.
pub(super) fn length(search: &Search, passed: &FinishedStage) -> f64 {
    let reply = passed.report.summary.e2e_ms.map_or(Duration::ZERO, |ms| Duration::from_millis(ms.p50 as u64));
    (LENGTH_IN_REPLIES * reply.div_duration_f64(search.step_duration.0))
        .clamp(SHORTEST_IN_STEPS, LONGEST_IN_STEPS as f64)
}

/// The rate to hold after `failures` holds have failed, the last of them being `failed`.
pub(super) fn step_down(search: &Search, failed: &StageReport, failures: usize) -> f64 {
    let (least, most) = STEP_DOWN_PERCENT;
    let is_far_off = failed.summary.attainment_percent < Some(FAR_OFF_PERCENT);
    let percent = if is_far_off { most } else { search.precision_percent.clamp(least, most) };
    let haste = 2f64.powi(failures.saturating_sub(PATIENT_HOLDS) as i32);
    failed.rate.unwrap_or_default() / (1.0 + percent * haste / 100.0)
}

/// Whether the last hold, which passed, came right after one that missed. So near the edge, it may just have met no burst.
/// A rate that the user named is judged as it is.
pub(super) fn is_at_the_edge(search: &Search, ledger: &Ledger) -> bool {
    let [.., before, last] = &ledger.stages[..] else { return false };
    let is_named = [Some(search.min_rate), search.required_rate].contains(&last.report.rate);
    before.report.hold && before.report.slo_met == Some(false) && !is_named
}

/// Why the rate of a hold that met the SLO would not last.
pub(super) fn strain(spec: &BenchmarkRunSpec, stage: &FinishedStage, tally: &StageTally) -> Option<String> {
    let thirds = |track| tally.observed.as_ref()?.timeline.thirds(track, tally.sending_time());
    let growing =
        |track, least: f64| thirds(track).filter(|it| it.windows(2).all(|pair| pair[1] > pair[0] * GROWTH + least));
    let words = |sign, [first, middle, last]: [f64; 3]| {
        format!("{sign}: {first:.0}, {middle:.0} and {last:.0} in the thirds of the hold")
    };
    let would_fill = |[_, middle, last]: &[f64; 3]| last + (last - middle) * THIRDS_AHEAD >= 100.0;
    (growing(Track::Waiting, 1.0).map(|it| words("the queue kept growing", it)))
        .or_else(|| {
            growing(Track::KvPercent, 0.0).filter(would_fill).map(|it| words("the KV cache's use kept growing", it))
        })
        .or_else(|| {
            missed_in_spells(spec, stage)
                .then(|| "requests missed the SLO in spells, as bursts filled the server".into())
        })
}

/// A server at its edge misses many requests at once, and the next such spell may be far longer.
fn missed_in_spells(spec: &BenchmarkRunSpec, stage: &FinishedStage) -> bool {
    let models = ModelSlo::all(spec).into_iter().zip(&stage.slo_counts).zip(&stage.clustering);
    models.filter(|((slo, _), _)| slo.enforced).any(|((slo, counts), clustering)| {
        let (good, sent) = (counts.good.requests as f64, counts.sent() as f64);
        let independent = clustering.independent(counts.sent(), CONFIDENCE_PERCENT);
        let is_spell = sent - good >= SPELL && clustering.0 >= SPELL;
        is_spell && wilson(good / sent, independent, CONFIDENCE_PERCENT).low < slo.attainment_percent
    })
}
