//! A run's status, with every condition derived from one state.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    api::{BenchmarkRun, BenchmarkRunSpec, BenchmarkRunStatus, MAX_SEED, Outcome, RERUN_ANNOTATION},
    operator::{
        conditions::{Conditions, READY, RECONCILING, STALLED},
        family::short_hash,
    },
    report::{Ledger, Verdict},
    text::clip,
};

/// The reasons of the conditions while there is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Progress {
    Pending,
    WaitingForTarget,
    Starting,
    Running,
}

pub enum State {
    InProgress(Progress, String),
    Ended(Verdict),
}

/// A blank status if what is to be measured has changed.
pub fn of_new_run(run: &BenchmarkRun, now: Timestamp) -> Option<BenchmarkRunStatus> {
    let old = run.status.clone().unwrap_or_default();
    let measured = BenchmarkRunSpec { output: None, pod: None, ..run.spec.clone() };
    let spec_hash = Some(short_hash(&(measured, run.annotations().get(RERUN_ANNOTATION))));
    if old.spec_hash == spec_hash {
        return None;
    }
    let number = old.run.unwrap_or(0).saturating_add(1);
    let fresh_seed = xxh3_64_with_seed(run.uid().unwrap_or_default().as_bytes(), number.into()) & MAX_SEED;
    let mut status = BenchmarkRunStatus {
        conditions: old.conditions,
        run: Some(number),
        spec_hash,
        requested_at: Some(Time(now)),
        report: Ledger::default().report(run.spec.workload.seed.unwrap_or(fresh_seed), None),
        ..BenchmarkRunStatus::default()
    };
    enter(&mut status, State::InProgress(Progress::Pending, format!("run {number} is about to start")), run, now);
    Some(status)
}

pub fn enter(status: &mut BenchmarkRunStatus, state: State, run: &BenchmarkRun, now: Timestamp) {
    let (outcome, reason, message) = match state {
        State::InProgress(progress, message) => (None, progress.to_string(), clip(&message, 800)),
        State::Ended(verdict) => (Some(verdict.outcome()), verdict.reason.to_string(), verdict.message),
    };
    let passed = outcome.map(|outcome| outcome.exit_code() == 0);
    let slo_met = match outcome {
        Some(Outcome::SloMet | Outcome::SloMissed) => passed,
        _ => None,
    };
    status.observed_generation = run.metadata.generation.unwrap_or_default();
    let mut conditions = Conditions::replacing(std::mem::take(&mut status.conditions), status.observed_generation, now);
    let mut set = |kind, truth| conditions.set(kind, truth, &reason, &message);
    set("Complete", Some(outcome.is_some()));
    set("SloMet", slo_met);
    set("MeasurementValid", outcome.map(Outcome::is_valid));
    set(READY, passed);
    match passed {
        None => set(RECONCILING, Some(true)),
        Some(false) => set(STALLED, Some(true)),
        Some(true) => {}
    }
    status.conditions = conditions.list;
    status.completed_at = outcome.map(|_| Time(now));
    status.report.outcome = outcome;
    status.report.message = Some(message);
}
