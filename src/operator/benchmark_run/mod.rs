//! The controller of BenchmarkRuns.

mod apply;
mod decide;
mod keep;
mod observe;
mod queue;
mod readings;
mod rest;
mod status;
#[cfg(test)]
mod tests;
mod trigger;
mod upload;
mod workers;

use std::time::Duration;

use jiff::Timestamp;

pub use queue::Queue;

use super::{
    conditions::find,
    family::{self, Family},
    metrics::Reading,
    pass::{Context, Notice, Reconciled},
};
use crate::{
    api::{BenchmarkRun, BenchmarkRunStatus},
    pod::Names,
};

/// Marks the ConfigMaps of samples, which are large and which a pass has no need to read.
const SAMPLES_LABEL: &str = "inferslo.dev/samples";

/// The names of the children of the latest run.
pub fn names(run: &BenchmarkRun) -> Names {
    family::names(run, run.status.as_ref().and_then(|status| status.run).unwrap_or(0))
}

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
        let family = Family::of(self, &context.client)?;
        let (mut seen, stored) = observe::observe(self, &family, &context.client).await?;
        let mut queue = None;
        if let Some(Ok(target)) = &seen.target {
            seen.ahead = queue.insert(context.queue.lock().await).ahead_of(self, &target.sighting, &family).await?;
        }
        let mut decision = decide::decide(self, &seen, now);
        for action in &decision.actions {
            apply::apply(action, &names(self), &stored, &family, &context.pods).await?;
        }
        drop(queue);
        if self.status.iter().all(|before| before.completed_at.is_none()) {
            keep::save(self, &mut decision.status, &family, now).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn headline(status: &BenchmarkRunStatus) -> Option<Notice<'_>> {
        Some(Notice {
            condition: find(&status.conditions, status::COMPLETE)?,
            is_warning: status.report.outcome.is_some_and(|outcome| outcome.exit_code() != 0),
            occasion: status.history.first().map(|past| past.run),
        })
    }

    fn readings(&self, before: &BenchmarkRunStatus) -> Vec<Reading> {
        readings::of(self, before)
    }

    fn note_trouble(status: &mut BenchmarkRunStatus, trouble: String) {
        if let Some(progress) = &mut status.progress {
            *progress = trouble;
        } else if status.completed_at.is_none() {
            status.conditions.iter_mut().for_each(|condition| condition.message.clone_from(&trouble));
            status.report.message = Some(trouble);
        }
    }
}
