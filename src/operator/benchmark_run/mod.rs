//! The controller of BenchmarkRuns.

mod action;
mod apply;
mod build;
mod decide;
mod finished;
mod names;
mod observe;
mod readings;
mod seen;
mod status;
#[cfg(test)]
mod tests;
mod trigger;
mod upload;

use std::time::Duration;

use jiff::Timestamp;

use action::Action;
pub use names::names;
use status::State;

use super::{
    conditions::{COMPLETE, find},
    context::Context,
    error::is_invalid_object,
    metrics::Reading,
    output_config_map::{OutputConfigMap, REPORT},
    owned_objects::OwnedObjects,
    pass::{Notice, Reconciled},
};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus},
    judge::Reason,
};

impl Reconciled for BenchmarkRun {
    async fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> anyhow::Result<(BenchmarkRunStatus, Option<Duration>)> {
        // The old verdict is withdrawn before anything is done that could fail.
        if let Some(trigger) = trigger::asked_for(self) {
            return Ok((status::begin(self, trigger, now), Some(Duration::ZERO)));
        }
        let owned = OwnedObjects::of(self, &context.client)?;
        let (mut seen, stored) = observe::observe(self, &owned, &context.client).await?;
        let mut launch_lock = None;
        if let Some(Ok(target)) = &seen.target {
            let (ahead, lock) = context.queue.ahead_of(self, &target.snapshot, &owned).await?;
            (seen.ahead, launch_lock) = (ahead, Some(lock));
        }
        let mut decision = decide::decide(self, &seen, now);
        decision.log();
        for action in &decision.actions {
            match apply::apply(action, &names(self), &stored, &owned, &context.pods).await {
                // Trying again would only keep other runs waiting.
                Err(error) if matches!(action, Action::Launch(_)) && is_invalid_object(&error) => {
                    let verdict = Reason::StartFailed.because(format!("{error:#}"));
                    status::enter(&mut decision.status, State::Ended(verdict), self, now);
                    decision.wake = Some(Duration::ZERO);
                }
                applied => applied?,
            }
        }
        drop(launch_lock);
        if self.status.iter().all(|before| before.completed_at.is_none()) {
            save_report_if_passed(self, &mut decision.status, &owned, now).await?;
            trigger::note_templates(self, &mut decision.status, &context.client).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn notice(status: &BenchmarkRunStatus) -> Option<Notice<'_>> {
        Some(Notice {
            condition: find(&status.conditions, COMPLETE)?,
            is_warning: status.report.outcome.is_some_and(|outcome| outcome.exit_code() != 0),
            sequence: status.history.first().map(|past| past.run),
        })
    }

    fn readings(&self, before: &BenchmarkRunStatus) -> Vec<Reading> {
        readings::of(self, before)
    }

    fn show_failure(status: &mut BenchmarkRunStatus, cause: String) {
        if let Some(progress) = &mut status.progress {
            *progress = cause;
        } else if status.completed_at.is_none() {
            status.conditions.iter_mut().for_each(|condition| condition.message.clone_from(&cause));
            status.report.message = Some(cause);
        }
    }
}

/// It comes before the verdict is stored, so whoever sees a pass can read the report.
async fn save_report_if_passed(
    run: &BenchmarkRun,
    status: &mut BenchmarkRunStatus,
    owned: &OwnedObjects,
    now: Timestamp,
) -> anyhow::Result<()> {
    let passed = status.completed_at.is_some() && status.report.outcome.is_some_and(|outcome| outcome.exit_code() == 0);
    if let Some(name) = run.spec.output.as_ref().and_then(|output| output.config_map.as_ref()).filter(|_| passed) {
        let output_config_map =
            OutputConfigMap { kind: REPORT, name, key: "report.json", content: serde_json::to_string(&status.report)? };
        let saved = output_config_map.save(owned, status.observed_generation, now).await?;
        // Each later run would take itself for the first, and pass uncompared.
        if let Some(unsaved) = saved.as_ref().filter(|saved| saved.status != "True" && run.spec.is_its_own_baseline()) {
            let verdict = Reason::BaselineDiffers.because(format!("no baseline can be kept: {}", unsaved.message));
            status.history.remove(0);
            status::enter(status, State::Ended(verdict), run, now);
        }
        status.conditions.extend(saved);
    }
    Ok(())
}
