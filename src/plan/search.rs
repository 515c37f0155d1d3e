//! The search for the highest rate that meets the SLO. Its whole state is the stages in the ledger.

use super::hold;
use crate::{
    api::{BenchmarkRunSpec, Capacity, LimitedBy, Outcome, Search},
    judge::{Headline, Judgement, Ledger, Reason, Verdict, judge_alone},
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
    /// Each step lies inside the bracket of those before it, and each hold under them, so the latest are the closest.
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
        // The precision is a ratio, so the geometric mean halves what is left.
        let required = search.required_rate.filter(|required| low < *required && *required < high);
        if is_narrow { required } else { Some(readable((low * high).sqrt())) }
    }
}

/// What a search does next.
enum Move {
    Try(f64),
    /// With the index of the latest stage that passed.
    Hold(f64, usize),
    /// With the hold that passed, and its rate.
    End(Option<(usize, f64)>),
}

impl Move {
    fn next(search: &Search, ledger: &Ledger) -> Self {
        let bracket = Bracket::of(ledger);
        let holds = ledger.stages.iter().filter(|stage| stage.report.hold).count();
        if let Some(rate) = bracket.next_rate(search, ledger.stages.len()).filter(|_| holds == 0) {
            return Self::Try(rate);
        }
        let Some((passed, rate)) = bracket.passed else { return Self::End(None) };
        let under = |above: f64, lower: f64| {
            let required = search.required_rate.filter(|required| *required < above);
            Self::Hold(readable(lower).max(required.unwrap_or(0.0)).max(search.min_rate), passed)
        };
        match bracket.missed.filter(|(index, _)| *index > passed) {
            _ if holds == 0 => Self::Hold(rate, passed),
            Some((index, failed)) if failed > search.min_rate => {
                under(failed, hold::step_down(search, &ledger.stages[index].report, holds))
            }
            Some(_) => Self::End(None),
            None if hold::is_at_the_edge(search, ledger) => under(rate, rate / hold::MARGIN),
            None => Self::End(bracket.passed),
        }
    }
}

/// To four digits.
fn readable(rate: f64) -> f64 {
    format!("{rate:.3e}").parse().unwrap_or(rate)
}

/// `None` once the search is over.
pub fn next_probe(spec: &BenchmarkRunSpec, search: &Search, ledger: &Ledger) -> Option<Step> {
    let (rate, steps) = match Move::next(search, ledger) {
        Move::Try(rate) => (rate, 1.0),
        Move::Hold(rate, passed) => (rate, hold::length(search, &ledger.stages[passed])),
        Move::End(_) => return None,
    };
    let requests = (probe_requests(spec, search, rate) as f64 * steps) as u64;
    Some(Step::Probe { index: ledger.stages.len(), rate, requests })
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
    let stay = 1.0 - spec.load.hang_up.map_or(0.0, |hang_up| hang_up.percent / 100.0);
    let needs = needs.map(|judged| if stay < 1.0 { (judged + SPLIT_ERROR as f64) / stay } else { judged });
    needs.fold(rate * search.step_duration.0.as_secs_f64(), f64::max).ceil() as u64
}

/// A rate that passes only because its step ended before the queue had grown is no capacity.
/// But `minRate` decides the run's verdict, and so is judged by the SLO alone.
fn judge_probe(spec: &BenchmarkRunSpec, search: &Search, ledger: &Ledger, index: usize) -> Judgement {
    let judgement = judge_alone(spec, ledger, index);
    let stage = ledger.stages.get(index).filter(|stage| stage.report.rate > Some(search.min_rate));
    match stage.and_then(|stage| stage.overload().or(stage.strain.clone())) {
        Some(trouble) if judgement.verdict.reason == Reason::SloMet => {
            Judgement { verdict: Reason::SloMissed.because(trouble), uncertain: None, model: None }
        }
        _ => judgement,
    }
}

/// Judges the ledger's last stage, whose merged tally is `tally`.
pub fn settle_probe(spec: &BenchmarkRunSpec, search: &Search, ledger: &mut Ledger, tally: &StageTally) {
    let Some(mut stage) = ledger.stages.pop() else { return };
    let index = ledger.stages.len();
    if matches!(Move::next(search, ledger), Move::Hold(..)) {
        (stage.report.hold, stage.strain) = (true, hold::strain(spec, &stage, tally));
    }
    ledger.stages.push(stage);
    let outcome = judge_probe(spec, search, ledger, index).verdict.outcome();
    ledger.stages[index].report.slo_met = outcome.is_valid().then_some(outcome != Outcome::SloMissed);
    if ledger.stages[index].report.slo_met == Some(true) {
        ledger.headline = Some(Headline::of(&ledger.models, tally, &tally.window()));
    }
    if let Move::End(held) = Move::next(search, ledger) {
        let missed = Bracket::of(ledger).missed.map(|(index, _)| judge_probe(spec, search, ledger, index));
        let (limited_by, model) = match missed {
            None => (LimitedBy::MaxRate, None),
            Some(Judgement { verdict, model, .. }) if verdict.outcome().is_valid() => (LimitedBy::Slo, model),
            Some(_) => (LimitedBy::Client, None),
        };
        ledger.capacity = Some(Capacity { rate: held.map(|(_, rate)| rate), limited_by, model });
        ledger.headline.take_if(|_| held.is_none());
    }
}

/// A search that is over passes if it held `requiredRate`, or with none any rate.
pub fn judge_search(spec: &BenchmarkRunSpec, search: &Search, ledger: &Ledger) -> Verdict {
    let judged = |index| judge_probe(spec, search, ledger, index);
    let Move::End(Some((held, rate))) = Move::next(search, ledger) else {
        let Judgement { verdict, uncertain, .. } = judged(ledger.stages.len().saturating_sub(1));
        let Verdict { reason, message, warnings } = uncertain.unwrap_or(verdict);
        return reason.because(format!("at minRate, {message}")).with_warnings(warnings);
    };
    let above = Bracket::of(ledger).missed.map(|(index, above)| (above, judged(index).verdict));
    let found = match &above {
        None => format!("the capacity is at least maxRate, {rate} requests a second"),
        Some((above, verdict)) => {
            let bound = if verdict.outcome().is_valid() { "" } else { "at least " };
            let edge = ledger.stages[..held].last().filter(|it| it.report.hold && it.report.slo_met == Some(true));
            let margin = edge.and_then(|it| it.report.rate).map(|edge| format!(", which keeps a margin from {edge}"));
            let margin = margin.unwrap_or_default();
            format!("the capacity is {bound}{rate} requests a second{margin}; at {above}, {}", verdict.message)
        }
    };
    match (search.required_rate.filter(|required| rate < *required).zip(above), judged(held)) {
        (Some((required, (_, above))), _) => {
            above.reason.because(format!("{required} requests a second are required, but {found}"))
        }
        (None, Judgement { uncertain: Some(uncertain), .. }) => {
            uncertain.reason.because(format!("at {rate}, {}", uncertain.message))
        }
        (None, Judgement { verdict, .. }) => Reason::SloMet.because(found).with_warnings(verdict.warnings),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        measure::{Record, ServerActivity, Track},
        plan::fold,
        testing::{answered, spec},
    };

    /// A whole search. `measure` is given the stages so far, and the rate and the evenly spaced requests of the next.
    fn searched(
        spec: &BenchmarkRunSpec,
        mut measure: impl FnMut(&Ledger, f64, &mut [Record]) -> Option<ServerActivity>,
    ) -> Ledger {
        let (search, slo) = (spec.load.search.as_ref().unwrap(), ModelSlo::all(spec).remove(0));
        let mut ledger = Ledger::new(spec, vec!["m".into()], None, None);
        while let Some(step @ Step::Probe { rate, requests, .. }) = next_probe(spec, search, &ledger) {
            let mut records = Vec::from_iter((0..requests).map(|position| {
                let due = Duration::from_secs_f64(position as f64 / rate);
                Record { position, due, sent: due, ..answered(10) }
            }));
            let mut tally = StageTally::new(1, &step.stage(&spec.load));
            tally.observed = measure(&ledger, rate, &mut records);
            records.into_iter().for_each(|record| tally.add(0, &slo.judge(record)));
            fold(spec, &mut ledger, step, [&tally]);
        }
        ledger
    }

    #[test]
    fn a_search_stops_where_the_queue_grows_or_the_client_lags_though_the_slo_is_met() {
        let search = json!({"minRate": 2, "maxRate": 200, "stepDuration": "10s", "precisionPercent": 2});
        let spec = spec(json!({"load": {"search": search}, "slo": {"tpot": "1s"}}));
        let search = spec.load.search.as_ref().unwrap();
        for limited_by in [LimitedBy::Slo, LimitedBy::Client] {
            let ledger = searched(&spec, |_, rate, records| {
                for record in records {
                    // Either the server or the client gets through 20 requests a second.
                    let Record { position, due, .. } = *record;
                    let free = Duration::from_secs_f64(position as f64 / rate.min(20.0));
                    let sent = if limited_by == LimitedBy::Client { free } else { due };
                    *record = Record { position, due, sent, ..answered((free - sent).as_millis() as u64) };
                }
                None
            });
            let report = ledger.report(0, Some(&judge_search(&spec, search, &ledger)));
            let capacity = report.capacity.unwrap();
            assert!(
                (19.5..=21.0).contains(&capacity.rate.unwrap()) && capacity.limited_by == limited_by,
                "{capacity:?}"
            );
            assert_eq!(report.message.unwrap().contains("at least"), limited_by == LimitedBy::Client);
        }
    }

    fn idle() -> ServerActivity {
        let server = json!({"pods": 1, "waitingMean": 0, "waitingMax": 0, "runningMean": 0, "kvUsageMeanPercent": 0, "kvUsageMaxPercent": 0});
        ServerActivity { server: serde_json::from_value(server).unwrap(), ..Default::default() }
    }

    #[test]
    fn a_hold_that_meets_the_slo_steps_down_while_the_servers_queue_or_kv_cache_keeps_growing() {
        let spec = spec(
            json!({"load": {"search": {"minRate": 10, "maxRate": 20, "stepDuration": "10s"}}, "slo": {"tpot": "1s"}}),
        );
        for (track, rise_a_second, capacity) in
            [(Track::Waiting, 0.5, 17.28), (Track::KvPercent, 2.0, 17.28), (Track::KvPercent, 0.2, 20.0)]
        {
            let ledger = searched(&spec, |_, rate, records| {
                let mut observed = idle();
                for Record { due, .. } in records {
                    let rise = if rate > 19.0 { due.as_secs_f64() * rise_a_second } else { 0.0 };
                    observed.timeline.add(*due, track, 5.0 + rise);
                }
                Some(observed)
            });
            assert_eq!(ledger.capacity.unwrap().rate, Some(capacity));
        }
    }

    #[test]
    fn a_hold_that_passes_right_after_one_that_failed_is_followed_by_a_lower_one() {
        let (pass, miss) = (true, false);
        for (bounds, results, rates, capacity) in [
            (json!({"minRate": 10}), &[pass][..], &[20.0][..], Some(20.0)),
            (json!({"minRate": 10}), &[miss, pass, pass], &[20.0, 18.18, 17.31], Some(17.31)),
            (json!({"minRate": 10}), &[miss, pass, miss, pass, pass], &[20.0, 18.18, 17.31, 15.74, 14.99], Some(14.99)),
            (json!({"minRate": 10, "requiredRate": 18}), &[miss, pass, pass], &[20.0, 18.18, 18.0], Some(18.0)),
            (json!({"minRate": 10, "requiredRate": 19}), &[miss, pass], &[20.0, 19.0], Some(19.0)),
            (json!({"minRate": 19}), &[miss, pass], &[20.0, 19.0], Some(19.0)),
            (json!({"minRate": 18}), &[miss, pass, miss], &[20.0, 18.18, 18.0], None),
        ] {
            let mut search = bounds.clone();
            search["maxRate"] = json!(20);
            let spec = spec(json!({"load": {"search": search}, "slo": {"ttft": "1s"}}));
            let search = spec.load.search.as_ref().unwrap();
            let mut held = Vec::new();
            let ledger = searched(&spec, |ledger, rate, records| {
                if matches!(Move::next(search, ledger), Move::Hold(..)) {
                    if !results[held.len()] {
                        for it in records {
                            *it = Record { position: it.position, due: it.due, sent: it.sent, ..answered(2000) };
                        }
                    }
                    held.push(rate);
                }
                None
            });
            let has_margin = judge_search(&spec, search, &ledger).message.contains("keeps a margin");
            assert_eq!(has_margin, results.ends_with(&[pass, pass]), "{bounds}");
            assert_eq!((&held[..], ledger.capacity.unwrap().rate), (rates, capacity), "{bounds}");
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
