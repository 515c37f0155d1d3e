//! A study's status, with every condition derived from one state.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    api::{MAX_SEED, RERUN_ANNOTATION, TrialState, TuningStudy, TuningStudyStatus},
    base::{hash::short_hash, text::clip},
    operator::conditions::{COMPLETE, Conditions},
};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Progress {
    Pending,
    Running,
    Disabled,
    Refused,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Ending {
    Recommended,
    KeepCurrent,
    NothingMeasured,
    NothingGood,
    NoRoom,
    DeploymentChanged,
    CopySelected,
}

pub enum State {
    InProgress(Progress, String),
    /// Until the cause is mended.
    Stalled(Progress, String),
    Ended(Ending, String),
}

/// The status of the next study, if the resource asks for one; or of this one, with a hash that is out of date put right.
pub fn begin(study: &TuningStudy, now: Timestamp) -> Option<TuningStudyStatus> {
    let old = study.status.clone().unwrap_or_default();
    let rerun = study.annotations().get(RERUN_ANNOTATION);
    let spec_hash = Some(short_hash(&(study.spec.measured(), rerun)));
    // The spec is as it was, so the annotation has been removed, as Flux does. That asks for nothing.
    if rerun.is_none() && old.spec_hash.is_some() && study.metadata.generation == Some(old.observed_generation) {
        return (spec_hash != old.spec_hash).then_some(TuningStudyStatus { spec_hash, ..old });
    }
    let number = old.study.unwrap_or(0).saturating_add(1);
    let fresh_seed = xxh3_64_with_seed(study.uid().unwrap_or_default().as_bytes(), number.into()) & MAX_SEED;
    let mut status = TuningStudyStatus {
        conditions: old.conditions,
        study: Some(number),
        seed: study.spec.workload.seed.or(Some(fresh_seed)),
        spec_hash,
        ..TuningStudyStatus::default()
    };
    enter(&mut status, State::InProgress(Progress::Pending, format!("study {number} is about to start")), study, now);
    (status.spec_hash != old.spec_hash).then_some(status)
}

pub fn enter(status: &mut TuningStudyStatus, state: State, study: &TuningStudy, now: Timestamp) {
    let (ready, reason, message) = match state {
        State::InProgress(progress, message) => (None, progress.to_string(), message),
        State::Stalled(progress, message) => (Some(false), progress.to_string(), message),
        State::Ended(ending, message) => {
            status.completed_at = Some(Time(now));
            for trial in status.trials.iter_mut().filter(|trial| trial.state.is_open()) {
                (trial.state, trial.message) = (TrialState::Inconclusive, Some("the study ended".into()));
            }
            (Some(status.recommendation.is_some()), ending.to_string(), message)
        }
    };
    let message = clip(&message, 800);
    status.observed_generation = study.metadata.generation.unwrap_or_default();
    let mut conditions = Conditions::replacing(std::mem::take(&mut status.conditions), status.observed_generation, now);
    conditions.set(COMPLETE, Some(status.completed_at.is_some()), &reason, &message);
    conditions.set_health(ready, &reason, &message);
    (status.conditions, status.message) = (conditions.list, Some(message));
}

/// Brings an ending up to date with a spec that asks for the same study.
pub fn restate(status: &mut TuningStudyStatus, study: &TuningStudy) {
    status.observed_generation = study.metadata.generation.unwrap_or_default();
    status.conditions.iter_mut().for_each(|condition| condition.observed_generation = Some(status.observed_generation));
}
