//! What starts a new run.

use jiff::Timestamp;
use kube::{Client, ResourceExt};

use super::status::{self, hash_with_rerun};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus, RERUN_ANNOTATION, TargetStatus, Trigger},
    judge::Reason,
    operator::target,
};

/// The triggers that show in the resource itself.
pub fn asked_for(run: &BenchmarkRun) -> Option<Trigger> {
    let Some(status) = run.status.as_ref().filter(|status| status.spec_hash.is_some()) else {
        return Some(Trigger::Spec);
    };
    // A removal asks for nothing: Flux removes each annotation that kubectl has added.
    let rerun = run.annotations().get(RERUN_ANNOTATION).or(status.observed_rerun.as_ref());
    if status.spec_hash != Some(hash_with_rerun(run, rerun)) {
        return Some(if rerun == status.observed_rerun.as_ref() { Trigger::Spec } else { Trigger::Rerun });
    }
    // The edit may be to `pod` or `timeouts`, and there is no measurement to lose.
    if ended_as(Reason::StartFailed, status)
        && !run.spec.suspend
        && run.metadata.generation > Some(status.observed_generation)
    {
        return Some(Trigger::Spec);
    }
    (!run.spec.suspend && ended_as(Reason::Suspended, status)).then_some(Trigger::Resume)
}

/// Counting from the end of the last run skips the ticks during it, and makes one run of any that were missed.
pub fn next_tick(run: &BenchmarkRun) -> Option<Timestamp> {
    let ended = run.status.as_ref()?.completed_at.as_ref()?;
    run.spec.triggers.as_ref().filter(|_| !run.spec.suspend)?.tick_after(ended.0).ok()?
}

/// A run that has started notices a rollout by itself. Before that, only a scheduled one has a verdict to withdraw.
pub fn awaits_rollout(run: &BenchmarkRun) -> bool {
    let has_verdict =
        |it: &BenchmarkRunStatus| it.completed_at.is_some() || (it.progress.is_some() && it.started_at.is_none());
    let is_asked = run.spec.triggers.as_ref().is_some_and(|triggers| triggers.on_rollout);
    is_asked && !run.spec.suspend && run.status.as_ref().is_some_and(has_verdict)
}

pub async fn has_rolled_out(run: &BenchmarkRun, client: &Client) -> anyhow::Result<bool> {
    let Some(status) = run.status.as_ref().filter(|_| awaits_rollout(run)) else { return Ok(false) };
    let namespace = run.namespace().unwrap_or_default();
    match status.target.as_ref().map(|target| &target.templates).filter(|known| !known.is_empty()) {
        Some(known) => Ok(target::templates(client, &namespace, &run.spec).await?.iter().any(|it| !known.contains(it))),
        // The rollout that the last run gave up on has come after all.
        None if ended_as(Reason::TargetNotReady, status) => {
            Ok(target::resolve(client, &namespace, &run.spec).await?.is_ok())
        }
        None => Ok(false),
    }
}

/// A run that ends before it has looked at its pods has to know them all the same, to notice a rollout.
pub async fn note_templates(
    run: &BenchmarkRun,
    status: &mut BenchmarkRunStatus,
    client: &Client,
) -> anyhow::Result<()> {
    let is_asked = run.spec.triggers.as_ref().is_some_and(|triggers| triggers.on_rollout);
    if is_asked && status.completed_at.is_some() && status.target.is_none() && !ended_as(Reason::TargetNotReady, status)
    {
        let templates = target::templates(client, &run.namespace().unwrap_or_default(), &run.spec).await?;
        status.target = Some(TargetStatus { templates: templates.into_iter().collect(), ..TargetStatus::default() });
    }
    Ok(())
}

fn ended_as(reason: Reason, status: &BenchmarkRunStatus) -> bool {
    status.completed_at.is_some() && status::reason(status) == Some(reason.to_string())
}
