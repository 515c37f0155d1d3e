//! The one rule for what a run does next. The operator and `inferslo run` both follow it.

use super::{
    hold::LONGEST_IN_STEPS,
    search::{judge_search, next_probe, probe_requests, settle_probe},
};
use crate::{
    api::BenchmarkRunSpec,
    judge::{Ledger, Verdict, against_baseline, if_earned, judge, served_by_others},
    measure::{StageTally, Step},
};

pub enum Next {
    Run(Step),
    End(Verdict),
}

pub fn next(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Next {
    let end = |verdict| Next::End(ledger.explained(against_baseline(spec, ledger, if_earned(spec, ledger, verdict))));
    if let Some(verdict) = served_by_others(spec, ledger) {
        Next::End(verdict)
    } else if !ledger.warmed_up && spec.load.warmup.is_some_and(|warmup| !warmup.0.is_zero()) {
        Next::Run(Step::Warmup)
    } else if let Some(search) = &spec.load.search {
        next_probe(spec, search, ledger).map_or_else(|| end(judge_search(spec, search, ledger)), Next::Run)
    } else if ledger.stages.len() < fixed_stages(spec) {
        Next::Run(Step::Stage(ledger.stages.len()))
    } else {
        end(judge(spec, ledger))
    }
}

/// Enters what the workers measured in the step that [`next`] named.
pub fn fold<'a>(
    spec: &BenchmarkRunSpec,
    ledger: &mut Ledger,
    step: Step,
    tallies: impl IntoIterator<Item = &'a StageTally>,
) {
    if step == Step::Warmup {
        ledger.warmed_up = true;
        return;
    }
    let merged = StageTally::merged(tallies);
    ledger.add(&spec.load, step, &merged);
    if let Some(search) = &spec.load.search {
        settle_probe(spec, search, ledger, &merged);
    }
}

/// How many stages a run that is no search has. A trace is one stage for each repeat.
pub fn fixed_stages(spec: &BenchmarkRunSpec) -> usize {
    spec.load.stages.len().max(1) * spec.load.repeats.unwrap_or(1) as usize
}

/// The most requests of any stage whose size can be told beforehand.
pub fn most_requests(spec: &BenchmarkRunSpec) -> u64 {
    let of_stages = (spec.load.stages.iter()).filter_map(|stage| {
        stage.requests.or_else(|| Some((stage.mean_rate()? * stage.duration?.0.as_secs_f64()) as u64))
    });
    let of_search =
        spec.load.search.iter().map(|search| probe_requests(spec, search, search.max_rate) * LONGEST_IN_STEPS);
    of_stages.chain(of_search).max().unwrap_or(0)
}
