//! The rules that turn a run's stages into a verdict.

use super::{
    case::{Case, MORE_CPU},
    finished_stage::FinishedStage,
    ledger::Ledger,
    verdict::{Reason, Verdict},
};
use crate::{
    api::{BenchmarkRunSpec, Span},
    measure::{CONFIDENCE_PERCENT, FailureClass, ModelSlo, SloCounts, Step, millis},
};

pub struct Judgement {
    /// By the requests that were seen, however few.
    pub verdict: Verdict,
    /// What takes its place, if `slo.confidencePercent` is set and not reached.
    pub uncertain: Option<Verdict>,
    /// The first model that missed.
    pub model: Option<String>,
}

/// Judges a run whose stages have all finished. Doubt about the measurement comes before blame on the server.
pub fn judge(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Verdict {
    let stages: Vec<_> = ledger.stages.iter().enumerate().collect();
    let Judgement { verdict, uncertain, .. } = judge_stages(spec, &ledger.models, &stages);
    uncertain.unwrap_or(verdict)
}

/// Judges one stage as if it were the whole run.
pub fn judge_alone(spec: &BenchmarkRunSpec, ledger: &Ledger, index: usize) -> Judgement {
    judge_stages(spec, &ledger.models, ledger.stages.get(index).map(|stage| (index, stage)).as_slice())
}

/// Each stage comes with its index.
fn judge_stages(spec: &BenchmarkRunSpec, models: &[String], stages: &[(usize, &FinishedStage)]) -> Judgement {
    let enforced: Vec<_> = stages.iter().copied().filter(|(_, stage)| stage.enforced).collect();
    let slos = ModelSlo::of_each(spec, models.len());
    let models = models.iter().zip(&slos).enumerate().filter(|(_, (_, slo))| slo.enforced);
    let period = if spec.load.repeats > Some(1) { spec.load.stages.len().max(1) } else { usize::MAX };
    let (cases, small): (Vec<_>, Vec<_>) =
        models.map(|(index, (name, slo))| cases(&enforced, period, index, name, slo)).unzip();
    let (cases, small): (Vec<_>, Vec<_>) =
        (cases.into_iter().flatten().collect(), small.into_iter().flatten().collect());
    let missed: Vec<_> = (cases.iter().filter(|case| case.missed().is_some()))
        .chain(small.iter().filter(|case| case.misses_however_small()))
        .collect();

    // With nothing enforced, or with a baseline, the outcome rests on every stage.
    let decisive = if enforced.is_empty() || spec.baseline.is_some() { stages } else { &enforced };
    let decisive = || decisive.iter().map(|(index, stage)| (Step::Stage(*index), *stage));
    let surest_miss = missed.iter().find(|case| case.straddles(CONFIDENCE_PERCENT).is_none()).or(missed.first());
    let verdict = (decisive().find_map(|(step, stage)| out_of_sockets(step, stage)))
        .or_else(|| decisive().find_map(|(step, stage)| lagged(step, stage, spec.load.max_send_lag)))
        .or_else(|| cases.iter().find_map(Case::too_few))
        .or_else(|| surest_miss?.missed())
        .or_else(|| cases.iter().find_map(Case::in_doubt))
        .or_else(|| small.iter().find_map(Case::hung))
        .unwrap_or_else(|| passed(stages, &cases));

    // One sure miss settles a run, but a pass rests on every case.
    let (straddle, uncertain) = match verdict.reason {
        Reason::SloMet => {
            (cases.iter().find_map(|case| case.straddles(CONFIDENCE_PERCENT)), cases.iter().find_map(Case::uncertain))
        }
        Reason::SloMissed => (
            surest_miss.and_then(|case| case.straddles(CONFIDENCE_PERCENT)),
            missed.iter().map(|case| case.uncertain()).reduce(|first, next| next.and(first)).flatten(),
        ),
        _ => (None, None),
    };
    let warning = straddle.map(|straddle| format!("another run could end the other way: {straddle}"));
    Judgement {
        verdict: verdict.with_warnings(warning),
        uncertain,
        model: surest_miss.map(|case| case.model.to_owned()),
    }
}

fn failed_as(class: FailureClass, stage: &FinishedStage) -> u64 {
    stage.slo_counts.iter().map(|model| model.failures.get(class)).sum()
}

fn out_of_sockets(step: Step, stage: &FinishedStage) -> Option<Verdict> {
    let held_back = stage.slo_counts.iter().map(|model| model.held_back).sum();
    let skipped = failed_as(FailureClass::Skipped, stage).saturating_sub(held_back);
    (skipped > 0).then(|| {
        Reason::OutOfSockets.because(format!(
            "{step}: {skipped} requests were not sent because a worker ran out of sockets; \
             raise its open-file limit, or load.workers"
        ))
    })
}

fn lagged(step: Step, stage: &FinishedStage, max_send_lag: Span) -> Option<Verdict> {
    let summary = &stage.report.summary;
    // Instant refusals can outrun any client, and a target that is down is down whatever the lag.
    if failed_as(FailureClass::Connect, stage) == summary.requests.sent {
        return None;
    }
    let lags = [(Reason::SendLag, "send", summary.send_lag_ms), (Reason::ReadLag, "read", summary.read_lag_ms)];
    lags.into_iter().find_map(|(reason, kind, lag)| {
        let lag = lag.map(|lag| lag.p99).filter(|lag| *lag > millis(max_send_lag.0))?;
        Some(reason.because(format!(
            "{step}: p99 {kind} lag was {lag} ms, over load.maxSendLag of {max_send_lag}; {MORE_CPU}"
        )))
    })
}

/// Each stage with enough requests is a case, together with its repeats, which are `period` apart.
/// If any has too few, all stages together are a case too. The small ones come second.
fn cases<'a>(
    stages: &[(usize, &FinishedStage)],
    period: usize,
    model: usize,
    name: &'a str,
    slo: &'a ModelSlo,
) -> (Vec<Case<'a>>, Vec<Case<'a>>) {
    let case = |label: String, is_part: &dyn Fn(usize) -> bool| {
        let label = format!("{label}, model {name}");
        let mut case = Case { label, model: name, slo, counts: SloCounts::default(), parts: Vec::new(), hang: None };
        for (_, stage) in stages.iter().filter(|(index, _)| is_part(*index)) {
            let counts = stage.slo_counts.get(model).cloned().unwrap_or_default();
            case.parts.push((counts.sent(), stage.clustering.get(model).copied().unwrap_or_default()));
            case.counts.merge(&counts);
            let hang = stage.hang.filter(|hang| hang.is_widespread);
            case.hang = case.hang.into_iter().chain(hang).max_by(|one, other| one.percent.total_cmp(&other.percent));
        }
        case
    };
    let with_repeats = if period == usize::MAX { "" } else { " and its repeats" };
    let (small, mut cases): (Vec<_>, Vec<_>) = (stages.iter().filter(|(index, _)| *index < period))
        .map(|(first, _)| case(format!("{}{with_repeats}", Step::Stage(*first)), &|index| index % period == *first))
        .partition(Case::is_small);
    if !small.is_empty() {
        cases.push(Case { hang: None, ..case("all enforced stages".into(), &|_| true) });
    }
    (cases, small)
}

fn passed(stages: &[(usize, &FinishedStage)], cases: &[Case<'_>]) -> Verdict {
    if let Some(closest) = cases.iter().min_by(|a, b| a.margin().total_cmp(&b.margin())) {
        return Reason::SloMet.because(format!("closest to its target was {}", closest.describe()));
    }
    let mut all = SloCounts::default();
    stages.iter().flat_map(|(_, stage)| &stage.slo_counts).for_each(|slo_counts| all.merge(slo_counts));
    match all.succeeded.requests {
        0 => Reason::NothingSucceeded
            .because(format!("no request succeeded: {}", all.failures_in_words().collect::<Vec<_>>().join(", "))),
        succeeded => {
            Reason::Measured.because(format!("{succeeded} of {} requests succeeded; no SLO is enforced", all.sent()))
        }
    }
}
