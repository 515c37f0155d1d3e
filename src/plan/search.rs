//! The search for the highest rate that meets the SLO. Its whole state is the stages in the ledger.

use crate::{
    api::{BenchmarkRunSpec, Capacity, LimitedBy, Outcome, Search},
    judge::{FinishedStage, Headline, Ledger, Reason, Verdict, judge_alone},
    measure::{ModelSlo, StageTally, Step},
};

/// After so many passes and no miss, `maxRate` is near enough to be tried without burying the server.
const PASSES_BEFORE_MAX: usize = 3;
/// A model's part of any number of requests is within this many of its share.
const SPLIT_ERROR: u64 = 3;

/// The stages on either side of the capacity, as indexes into the ledger and their rates.
#[derive(Clone, Copy)]
struct Bracket {
    passed: Option<(usize, f64)>,
    missed: Option<(usize, f64)>,
}

impl Bracket {
    /// Each stage lies inside the bracket of those before it, so the latest of each kind is the closest.
    fn of(ledger: &Ledger) -> Self {
        let latest = |passed: bool| {
            let index = ledger.stages.iter().rposition(|stage| (stage.report.slo_met == Some(true)) == passed)?;
            Some((index, ledger.stages[index].report.rate?))
        };
        Self { passed: latest(true), missed: latest(false) }
    }

    fn next_rate(self, search: &Search, stages: usize) -> Option<f64> {
        let Some((_, low)) = self.passed else { return self.missed.is_none().then_some(search.min_rate) };
        let high = self.missed.map_or(search.max_rate, |(_, rate)| rate);
        let is_narrow = high <= low * (1.0 + search.precision_percent / 100.0);
        if self.missed.is_none() && (is_narrow || stages >= PASSES_BEFORE_MAX) {
            return (low < high).then_some(high);
        }
        // The precision is a ratio, so the geometric mean halves what is left. Four digits are easier to read.
        format!("{:.3e}", (low * high).sqrt()).parse().ok().filter(|_| !is_narrow)
    }
}

/// `None` once the search is over.
pub fn next_probe(spec: &BenchmarkRunSpec, search: &Search, ledger: &Ledger) -> Option<Step> {
    let index = ledger.stages.len();
    let rate = Bracket::of(ledger).next_rate(search, index)?;
    Some(Step::Probe { index, rate, requests: probe_requests(spec, search, rate) })
}

/// Enough to fill the step, and to judge each model on.
pub fn probe_requests(spec: &BenchmarkRunSpec, search: &Search, rate: f64) -> u64 {
    let slos = ModelSlo::all(spec);
    let needs = slos.iter().enumerate().filter(|(_, slo)| slo.enforced).map(|(index, slo)| {
        match spec.models.get(index).filter(|_| slos.len() > 1) {
            Some(model) => (slo.min_requests + SPLIT_ERROR) as f64 / model.share.unwrap_or(1.0 / slos.len() as f64),
            None => slo.min_requests as f64,
        }
    });
    needs.fold(rate * search.step_duration.0.as_secs_f64(), f64::max).ceil() as u64
}

/// A rate that passes only because its step ended before the queue had grown is no capacity. The first step is the
/// run's verdict, and so is judged by the SLO alone.
fn judge_probe(spec: &BenchmarkRunSpec, ledger: &Ledger, index: usize) -> (Verdict, Option<String>) {
    let (verdict, model) = judge_alone(spec, ledger, index);
    match ledger.stages.get(index).and_then(FinishedStage::overload) {
        Some(overload) if index > 0 && verdict.reason == Reason::SloMet => (Reason::SloMissed.because(overload), None),
        _ => (verdict, model),
    }
}

/// Judges the ledger's last stage, whose merged tally is `tally`.
pub fn settle_probe(spec: &BenchmarkRunSpec, search: &Search, ledger: &mut Ledger, tally: &StageTally) {
    let Some(index) = ledger.stages.len().checked_sub(1) else { return };
    let outcome = judge_probe(spec, ledger, index).0.outcome();
    ledger.stages[index].report.slo_met = outcome.is_valid().then_some(outcome != Outcome::SloMissed);
    if ledger.stages[index].report.slo_met == Some(true) {
        ledger.headline = Some(Headline::of(&ledger.models, tally, tally.window()));
    }
    let bracket @ Bracket { passed, missed } = Bracket::of(ledger);
    if bracket.next_rate(search, index + 1).is_none() {
        let (limited_by, model) = match missed.map(|(index, _)| judge_probe(spec, ledger, index)) {
            None => (LimitedBy::MaxRate, None),
            Some((verdict, model)) if verdict.outcome().is_valid() => (LimitedBy::Slo, model),
            Some(_) => (LimitedBy::Client, None),
        };
        ledger.capacity = Some(Capacity { rate: passed.map(|(_, rate)| rate), limited_by, model });
    }
}

/// A search that is over passes if its first rate did.
pub fn judge_search(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Verdict {
    let Bracket { passed, missed } = Bracket::of(ledger);
    let Some((_, rate)) = passed else {
        let (first, _) = judge_probe(spec, ledger, 0);
        return first.reason.because(format!("at minRate, {}", first.message));
    };
    Reason::SloMet.because(match missed.map(|(index, above)| (above, judge_probe(spec, ledger, index).0)) {
        None => format!("the capacity is at least maxRate, {rate} requests a second"),
        Some((above, verdict)) => {
            let bound = if verdict.outcome().is_valid() { "" } else { "at least " };
            format!("the capacity is {bound}{rate} requests a second; at {above}, {}", verdict.message)
        }
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        measure::Record,
        testing::{answered, spec},
    };

    #[test]
    fn a_search_stops_where_the_queue_grows_or_the_client_lags_though_the_slo_is_met() {
        let search = json!({"minRate": 2, "maxRate": 200, "stepDuration": "10s", "precisionPercent": 2});
        let spec = spec(json!({"load": {"search": search}, "slo": {"tpot": "1s"}}));
        let search = spec.load.search.as_ref().unwrap();
        for limited_by in [LimitedBy::Slo, LimitedBy::Client] {
            let mut ledger = Ledger::new(&spec, vec!["m".into()], None, None);
            while let Some(step @ Step::Probe { rate, requests, .. }) = next_probe(&spec, search, &ledger) {
                let mut tally = StageTally::new(1);
                for index in 0..requests {
                    // Either the server or the client gets through 20 requests a second.
                    let [due, free] = [rate, rate.min(20.0)].map(|rate| Duration::from_secs_f64(index as f64 / rate));
                    let sent = if limited_by == LimitedBy::Client { free } else { due };
                    let record = Record { due, sent, ..answered((free - sent).as_millis() as u64) };
                    tally.add(0, &ModelSlo::all(&spec)[0].judge(record));
                }
                ledger.add(&step.stage(&spec.load), &tally);
                settle_probe(&spec, search, &mut ledger, &tally);
            }
            let report = ledger.report(0, Some(&judge_search(&spec, &ledger)));
            let capacity = report.capacity.unwrap();
            assert!(
                (19.5..=21.0).contains(&capacity.rate.unwrap()) && capacity.limited_by == limited_by,
                "{capacity:?}"
            );
            assert_eq!(report.message.unwrap().contains("at least"), limited_by == LimitedBy::Client);
        }
    }

    proptest! {
        #[test]
        fn a_search_brackets_any_limit_within_its_precision_in_few_steps(
            min_rate in 0.001..100.0f64,
            octaves in 0.0..10.0f64,
            place in -0.2..1.2f64,
            precision in 0.5..100.0f64,
        ) {
            let (max_rate, limit) = (min_rate * octaves.exp2(), min_rate * (octaves * place).exp2());
            let search = json!({"minRate": min_rate, "maxRate": max_rate, "precisionPercent": precision});
            let search: Search = serde_json::from_value(search).unwrap();
            let ratio = 1.0 + precision / 100.0;
            let halvings = (octaves / ratio.log2()).log2().ceil().max(0.0) as usize;

            let (mut bracket, mut stages) = (Bracket { passed: None, missed: None }, 0);
            while let Some(rate) = bracket.next_rate(&search, stages) {
                prop_assert!((min_rate..=max_rate).contains(&rate) && stages < halvings + 3);
                *(if rate <= limit { &mut bracket.passed } else { &mut bracket.missed }) = Some((stages, rate));
                stages += 1;
            }
            match bracket.passed {
                Some((_, found)) => prop_assert!(found <= limit && found * ratio >= limit.min(max_rate)),
                None => prop_assert!(limit < min_rate && stages == 1),
            }
        }
    }
}
