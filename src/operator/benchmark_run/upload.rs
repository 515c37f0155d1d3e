//! How the copy of a finished run to its bucket fares. The workers make it, since the operator reads no Secret.

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use super::seen::Seen;
use crate::{
    api::{BenchmarkRun, BenchmarkRunSpec, BenchmarkRunStatus},
    base::{hash::short_hash, text::clip},
    operator::{
        conditions::{Conditions, find},
        job::JobState,
    },
    pod::{Phase, UploadRequest},
};

pub const UPLOADED: &str = "Uploaded";
const DEADLINE: SignedDuration = SignedDuration::from_mins(10);

/// The reasons of the condition.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum UploadReason {
    Uploading,
    Uploaded,
    UploadFailed,
}

pub fn is_awaited(run: &BenchmarkRun) -> bool {
    let has_bucket = run.spec.output.iter().any(|output| output.bucket.is_some());
    let condition = run.status.as_ref().and_then(|status| find(&status.conditions, UPLOADED));
    condition.map_or(has_bucket, |condition| condition.status == "Unknown")
}

/// `None` if `spec` has no bucket.
pub fn folder(
    run: &BenchmarkRun,
    spec: &BenchmarkRunSpec,
    status: &BenchmarkRunStatus,
    time: Timestamp,
) -> Option<String> {
    Some(spec.output.as_ref()?.bucket.as_ref()?.folder(&run.name_any(), time, &short_hash(&(run.uid(), status.run))))
}

/// Brings the condition up to date, and gives what the workers are to upload for as long as that is awaited.
pub fn follow(
    run: &BenchmarkRun,
    seen: &Seen,
    status: &mut BenchmarkRunStatus,
    now: Timestamp,
) -> Option<UploadRequest> {
    let spec = seen.orders.as_ref().map_or(&run.spec, |orders| &orders.config.spec);
    let completed = status.completed_at.as_ref()?.0;
    if find(&status.conditions, UPLOADED).is_some_and(|condition| condition.status != "Unknown") {
        return None;
    }
    let ordered = seen.orders.as_ref().and_then(|orders| orders.config.folder.clone());
    let folder = ordered.or_else(|| folder(run, spec, status, completed))?;
    let (state, message) = match progress(seen) {
        Err(cause) if !status.report.stages.is_empty() => {
            (UploadReason::UploadFailed, format!("{cause}; look for the records of finished stages in {folder}"))
        }
        Err(cause) => (UploadReason::UploadFailed, cause),
        Ok(true) => (UploadReason::Uploaded, format!("uploaded to {folder}")),
        Ok(false) if now.duration_since(completed) > DEADLINE => {
            (UploadReason::UploadFailed, format!("not done in {DEADLINE:#}"))
        }
        Ok(false) => (UploadReason::Uploading, format!("uploading to {folder}")),
    };
    let mut conditions = Conditions::replacing(status.conditions.clone(), status.observed_generation, now);
    let truth = (state != UploadReason::Uploading).then_some(state == UploadReason::Uploaded);
    conditions.set(UPLOADED, truth, state, &clip(&message, 800));
    status.conditions.retain(|condition| condition.type_ != UPLOADED);
    status.conditions.extend(conditions.list);
    status.uploaded_to = (state == UploadReason::Uploaded).then(|| folder.clone());
    (state == UploadReason::Uploading).then(|| UploadRequest { folder, report: status.report.clone() })
}

/// Whether it is done. A failure waits for the other workers, so that what can be uploaded is.
fn progress(seen: &Seen) -> Result<bool, String> {
    let phases = || seen.workers.iter().map(|worker| &worker.phase);
    if seen.workers.is_empty() || phases().any(Option::is_none) {
        return Err("the workers, which upload, never started or are gone".into());
    }
    let errors = phases().map(|phase| if let Some(Phase::Uploaded { error }) = phase { Some(error) } else { None });
    match errors.collect::<Option<Vec<_>>>() {
        Some(errors) => errors.into_iter().flatten().next().map_or(Ok(true), |error| Err(error.clone())),
        None if matches!(seen.job, JobState::Active(_)) => Ok(false),
        None => Err("the workers ended before they could upload".into()),
    }
}
