//! The objects of a study's latest trial: a copy of the server, and the run that measures it.

use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::ObjectMeta};

use super::{
    blueprint::Blueprint,
    names::{TRIAL_LABEL, trial_name},
};
use crate::{
    advisor::Setting,
    api::{BenchmarkRun, TuningStudy, TuningStudyStatus},
    operator::owner::Owner,
};

/// For a load pod to start, and for the last replies. It is far more than they take.
const SPARE_SECONDS: u64 = 3600;

pub fn copy(
    study: &TuningStudy,
    status: &TuningStudyStatus,
    blueprint: &Blueprint,
    setting: Setting,
    owner: &Owner,
) -> anyhow::Result<Pod> {
    let spec = &study.spec;
    let spans = [Some(spec.start_timeout()), spec.load.warmup, Some(spec.load.duration), spec.load.request_timeout];
    let seconds = spans.iter().flatten().fold(SPARE_SECONDS, |sum, span| sum.saturating_add(span.0.as_secs()));
    blueprint.copy(setting, metadata(study, status, owner), seconds.min(i32::MAX as u64) as i64)
}

pub fn run(study: &TuningStudy, status: &TuningStudyStatus, url: &str, owner: &Owner) -> anyhow::Result<BenchmarkRun> {
    let spec = study.spec.trial(url, status.seed.unwrap_or_default())?;
    let mut run = BenchmarkRun { metadata: metadata(study, status, owner), spec, status: None };
    run.labels_mut().insert(TRIAL_LABEL.into(), "true".into());
    Ok(run)
}

fn metadata(study: &TuningStudy, status: &TuningStudyStatus, owner: &Owner) -> ObjectMeta {
    owner.metadata(trial_name(study, status.trials.len()), None)
}
