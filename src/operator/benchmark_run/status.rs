//! A run's status, with every condition derived from one state.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::ResourceExt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::upload::UPLOADED;
use crate::{
    api::{
        BenchmarkRun, BenchmarkRunStatus, LastMiss, MAX_SEED, Mode, Outcome, PastRun, RERUN_ANNOTATION, Report, Trigger,
    },
    base::{hash::short_hash, text::clip},
    judge::{Ledger, Reason, Verdict},
    measure::ModelSlo,
    operator::{
        conditions::{COMPLETE, Conditions, INVALID_SPEC, find},
        output_config_map::SAVED,
    },
};

const DEFAULT_HISTORY_LIMIT: u32 = 10;

/// The reasons of the conditions while there is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Progress {
    Pending,
    WaitingForTarget,
    Queued,
    Starting,
    Running,
}

pub enum State {
    InProgress(Progress, String),
    Ended(Verdict),
}

pub fn spec_hash(run: &BenchmarkRun) -> String {
    hash_with_rerun(run, run.annotations().get(RERUN_ANNOTATION))
}

pub fn hash_with_rerun(run: &BenchmarkRun, rerun: Option<&String>) -> String {
    short_hash(&(run.spec.measured(), rerun))
}

/// The status of the next run, which has measured nothing yet.
pub fn begin(run: &BenchmarkRun, trigger: Trigger, now: Timestamp) -> BenchmarkRunStatus {
    let mut old = working(run);
    if old.started_at.is_some() && old.completed_at.is_none() {
        add_to_history(&mut old, &Reason::Superseded.because(""), now);
    }
    let number = old.run.unwrap_or(0).saturating_add(1);
    let mut status = BenchmarkRunStatus {
        last_miss: as_a_miss(&old).or(old.last_miss),
        conditions: old.conditions,
        history: old.history,
        run: Some(number),
        spec_hash: Some(spec_hash(run)),
        observed_rerun: run.annotations().get(RERUN_ANNOTATION).cloned(),
        trigger: Some(trigger),
        requested_at: Some(Time(now)),
        target: old.target.filter(|_| trigger == Trigger::Schedule),
        report: blank_report(run, number),
        ..BenchmarkRunStatus::default()
    };
    enter(&mut status, State::InProgress(Progress::Pending, format!("run {number} is about to start")), run, now);
    status
}

fn as_a_miss(BenchmarkRunStatus { run, completed_at, report, .. }: &BenchmarkRunStatus) -> Option<LastMiss> {
    let stage = report.diagnosis.first().and_then(|it| report.stages.get((it.stage as usize).checked_sub(1)?));
    Some(LastMiss {
        run: run.filter(|_| report.outcome == Some(Outcome::SloMissed))?,
        completed_at: completed_at.clone()?,
        message: report.message.clone(),
        diagnosis: report.diagnosis.clone(),
        server: stage.and_then(|stage| stage.server),
        pods: report.pods.clone(),
    })
}

/// The status with the report of the run in flight, where the stored one still shows the last run's.
pub fn working(run: &BenchmarkRun) -> BenchmarkRunStatus {
    let mut status = run.status.clone().unwrap_or_default();
    if let Some(progress) = status.progress.take() {
        status.report = Report { message: Some(progress), ..blank_report(run, status.run.unwrap_or_default()) };
    }
    // A removed annotation starts nothing. It is forgotten, so that the same value can ask again.
    if status.observed_rerun.take_if(|_| !run.annotations().contains_key(RERUN_ANNOTATION)).is_some() {
        status.spec_hash = Some(spec_hash(run));
    }
    status
}

/// One that no other run has.
pub fn fresh_seed(run: &BenchmarkRun, number: u32) -> u64 {
    xxh3_64_with_seed(run.uid().unwrap_or_default().as_bytes(), number.into()) & MAX_SEED
}

fn blank_report(run: &BenchmarkRun, number: u32) -> Report {
    Ledger::default().report(run.spec.workload.seed.unwrap_or(fresh_seed(run, number)), None)
}

pub fn enter(status: &mut BenchmarkRunStatus, state: State, run: &BenchmarkRun, now: Timestamp) {
    let (outcome, reason, message) = match state {
        State::InProgress(_, message) if status.trigger == Some(Trigger::Schedule) => {
            status.report = run.status.as_ref().map(|stored| stored.report.clone()).unwrap_or_default();
            status.progress = Some(clip(&message, 800));
            return restate(status, run, now);
        }
        State::InProgress(progress, message) => (None, progress.to_string(), clip(&message, 800)),
        State::Ended(verdict) => {
            status.target.take_if(|_| status.started_at.is_none());
            add_to_history(status, &verdict, now);
            if !verdict.has_sound_figures() {
                status.report.baseline.clear();
            }
            status.report.warnings.extend(verdict.warnings.clone());
            (Some(verdict.outcome()), verdict.reason.to_string(), verdict.message)
        }
    };
    if outcome.is_none() {
        status.report.baseline.clear();
    }
    status.completed_at = outcome.map(|_| Time(now));
    (status.report.outcome, status.report.message) = (outcome, Some(message));
    status.report.keep_diagnosis_if_due();
    derive_conditions(status, &reason, run, now);
}

/// Brings a verdict that stands up to date with a spec that asks for the same measurement.
pub fn restate(status: &mut BenchmarkRunStatus, run: &BenchmarkRun, now: Timestamp) {
    let is_about_output = |condition: &&Condition| [SAVED, UPLOADED].contains(&&*condition.type_);
    let about_output: Vec<_> = status.conditions.iter().filter(is_about_output).cloned().collect();
    derive_conditions(status, &reason(status).unwrap_or_default(), run, now);
    let observed_generation = Some(status.observed_generation);
    status.conditions.extend(about_output.into_iter().map(|condition| Condition { observed_generation, ..condition }));
}

pub fn reason(status: &BenchmarkRunStatus) -> Option<String> {
    let of_condition = find(&status.conditions, COMPLETE).map(|complete| complete.reason.clone());
    of_condition.or_else(|| status.report.outcome.map(|outcome| outcome.to_string()))
}

fn derive_conditions(status: &mut BenchmarkRunStatus, reason: &str, run: &BenchmarkRun, now: Timestamp) {
    let (spec, outcome, message) =
        (&run.spec, status.report.outcome, status.report.message.clone().unwrap_or_default());
    let enforces = ModelSlo::all(spec).iter().any(|slo| slo.enforced)
        && (spec.load.stages.is_empty() || spec.load.stages.iter().any(|stage| stage.enforce));
    let slo_met = match outcome {
        Some(Outcome::SloMet) => Some(true),
        Some(Outcome::Regressed) if enforces => Some(true),
        Some(Outcome::SloMissed) => Some(false),
        _ => None,
    };
    status.observed_generation = run.metadata.generation.unwrap_or_default();
    status.history.truncate(spec.history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT) as usize);
    let mut conditions = Conditions::replacing(std::mem::take(&mut status.conditions), status.observed_generation, now);
    conditions.set(COMPLETE, Some(outcome.is_some()), reason, &message);
    conditions.set("SloMet", slo_met, reason, &message);
    conditions.set("MeasurementValid", outcome.map(Outcome::is_valid), reason, &message);

    let is_set_up = ![Reason::TargetUnusable, Reason::StartFailed].iter().any(|fault| fault.to_string() == reason);
    let (ready, reason, message) = match spec.triggers.as_ref().and_then(|it| it.tick_after(now).err()) {
        Some(error) => (Some(false), INVALID_SPEC, clip(&format!("{error:#}"), 800)),
        None if spec.mode == Mode::Monitor && is_set_up => {
            (Some(true), "Monitoring", "the verdict is in SloMet".into())
        }
        None => (outcome.map(|outcome| outcome.exit_code() == 0), reason, message),
    };
    conditions.set_health(ready, reason, &message);
    status.conditions = conditions.list;
}

fn add_to_history(status: &mut BenchmarkRunStatus, verdict: &Verdict, now: Timestamp) {
    let summary = status.report.summary.clone().unwrap_or_default();
    let past_run = PastRun {
        run: status.run.unwrap_or_default(),
        trigger: status.trigger,
        completed_at: Time(now),
        outcome: verdict.outcome(),
        reason: verdict.reason.to_string(),
        cause: status.report.diagnosis.first().map(|it| it.cause).filter(|_| verdict.outcome() == Outcome::SloMissed),
        fingerprint: status.target.as_ref().and_then(|target| target.fingerprint.clone()),
        attainment_percent: summary.attainment_percent,
        goodput: summary.goodput.map(|rates| rates.requests_per_second),
        ttft_p99_ms: summary.ttft_ms.map(|ms| ms.p99),
        tpot_p99_ms: summary.tpot_ms.map(|ms| ms.p99),
    };
    status.history.insert(0, past_run);
}
