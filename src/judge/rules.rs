//! The rules that turn a run's stages into a verdict.

use super::{
    ledger::{FinishedStage, Ledger},
    verdict::{Reason, Verdict},
};
use crate::{
    api::{BenchmarkRunSpec, Span},
    measure::{Counts, FailureClass, ModelSlo, SloCounts, Step, millis, percent},
};

const MORE_CPU: &str = "give the workers more CPU, or raise load.workers";

/// Judges a run whose stages have all finished. Doubt about the measurement comes before blame on the server.
pub fn judge(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Verdict {
    let stages: Vec<_> = ledger.stages.iter().enumerate().map(|(index, stage)| (Step::Stage(index), stage)).collect();
    judge_stages(spec, &ledger.models, &stages).0
}

/// Judges one stage as if it were the whole run, and names the first model that missed in it.
pub fn judge_alone(spec: &BenchmarkRunSpec, ledger: &Ledger, index: usize) -> (Verdict, Option<String>) {
    judge_stages(spec, &ledger.models, ledger.stages.get(index).map(|stage| (Step::Stage(index), stage)).as_slice())
}

fn judge_stages(
    spec: &BenchmarkRunSpec,
    models: &[String],
    stages: &[(Step, &FinishedStage)],
) -> (Verdict, Option<String>) {
    let enforced: Vec<_> = stages.iter().copied().filter(|(_, stage)| stage.enforced).collect();
    let slos = ModelSlo::all(spec);
    let models = models.iter().zip(&slos).enumerate().filter(|(_, (_, slo))| slo.enforced);
    let cases: Vec<_> = models.flat_map(|(index, (name, slo))| cases(&enforced, index, name, slo)).collect();

    // With nothing enforced, or with a baseline, the outcome rests on every stage.
    let decisive = if enforced.is_empty() || spec.baseline.is_some() { stages } else { &enforced };
    let verdict = (decisive.iter().find_map(|(step, stage)| out_of_sockets(*step, stage)))
        .or_else(|| decisive.iter().find_map(|(step, stage)| lagged(*step, stage, spec.load.max_send_lag)))
        .or_else(|| cases.iter().find_map(Case::too_few))
        .or_else(|| cases.iter().find_map(Case::missed))
        .or_else(|| cases.iter().find_map(Case::in_doubt))
        .unwrap_or_else(|| passed(stages, &cases));
    (verdict, cases.iter().find(|case| case.missed().is_some()).map(|case| case.model.to_owned()))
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

/// One model's requests in one stage, or in all enforced stages together.
struct Case<'a> {
    label: String,
    model: &'a str,
    slo: &'a ModelSlo,
    slo_counts: SloCounts,
}

/// Each stage with enough requests is judged alone. If any has too few, all are also judged together.
fn cases<'a>(stages: &[(Step, &FinishedStage)], model: usize, name: &'a str, slo: &'a ModelSlo) -> Vec<Case<'a>> {
    let mut together = SloCounts::default();
    let mut cases = Vec::new();
    for (step, stage) in stages {
        let slo_counts = stage.slo_counts.get(model).cloned().unwrap_or_default();
        together.merge(&slo_counts);
        if slo_counts.sent() >= slo.min_requests {
            cases.push(Case { label: format!("{step}, model {name}"), model: name, slo, slo_counts });
        }
    }
    if cases.len() < stages.len() {
        cases.push(Case {
            label: format!("all enforced stages, model {name}"),
            model: name,
            slo,
            slo_counts: together,
        });
    }
    cases
}

impl Case<'_> {
    /// By how many points the target is passed, if `excused` more requests count as good.
    fn margin(&self, excused: u64) -> f64 {
        ((self.slo_counts.good.requests + excused) * 100) as f64 / self.slo_counts.sent() as f64
            - self.slo.attainment_percent
    }

    fn too_few(&self) -> Option<Verdict> {
        let (sent, needed) = (self.slo_counts.sent(), self.slo.min_requests);
        (sent < needed).then(|| {
            let message =
                format!("{}: {sent} requests are fewer than slo.minRequests of {needed}; send more", self.label);
            Reason::TooFewRequests.because(message)
        })
    }

    fn missed(&self) -> Option<Verdict> {
        (self.margin(self.slo_counts.excusable) < 0.0).then(|| {
            let slow = self.slo.limits.iter().filter_map(|(limit, allowed)| {
                let count = self.slo_counts.succeeded.requests.saturating_sub(self.slo_counts.met.get(*limit));
                (count > 0).then(|| format!("{count} over the {limit} limit of {}", Span(*allowed)))
            });
            let causes: Vec<_> = slow.chain(failures(&self.slo_counts.failures)).collect();
            Reason::SloMissed.because(format!("{}; {}", self.describe(), causes.join(", ")))
        })
    }

    /// A miss that the client's own delays could account for.
    fn in_doubt(&self) -> Option<Verdict> {
        (self.margin(0) < 0.0).then(|| {
            let (case, excusable) = (self.describe(), self.slo_counts.excusable);
            Reason::ReadLag.because(format!(
                "{case}, but {excusable} missed by less than the client was late in reading them; {MORE_CPU}"
            ))
        })
    }

    fn describe(&self) -> String {
        let (good, sent) = (self.slo_counts.good.requests, self.slo_counts.sent());
        let (attained, needed) = (percent(good, sent).unwrap_or_default(), self.slo.attainment_percent);
        format!("{}: {attained}% good ({good} of {sent}) where {needed}% is required", self.label)
    }
}

fn failures(counts: &Counts<FailureClass>) -> impl Iterator<Item = String> {
    counts.0.iter().map(|(class, count)| format!("{count} failed as {class}"))
}

fn passed(stages: &[(Step, &FinishedStage)], cases: &[Case<'_>]) -> Verdict {
    if let Some(closest) = cases.iter().min_by(|a, b| a.margin(0).total_cmp(&b.margin(0))) {
        return Reason::SloMet.because(format!("closest to its target was {}", closest.describe()));
    }
    let mut all = SloCounts::default();
    stages.iter().flat_map(|(_, stage)| &stage.slo_counts).for_each(|slo_counts| all.merge(slo_counts));
    match all.succeeded.requests {
        0 => Reason::NothingSucceeded
            .because(format!("no request succeeded: {}", failures(&all.failures).collect::<Vec<_>>().join(", "))),
        succeeded => {
            Reason::Measured.because(format!("{succeeded} of {} requests succeeded; no SLO is enforced", all.sent()))
        }
    }
}
