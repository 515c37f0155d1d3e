//! The controller of BenchmarkRuns.

mod apply;
mod decide;
mod observe;
mod status;
#[cfg(test)]
mod tests;
mod upload;
mod workers;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{
    conditions::READY,
    family::{self, Family},
    pass::{Context, Reconciled},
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
    const HEADLINE: &str = READY;

    async fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> anyhow::Result<(BenchmarkRunStatus, Option<Duration>)> {
        // The old verdict is withdrawn before anything is done that could fail.
        if let Some(status) = status::of_new_run(self, now) {
            return Ok((status, Some(Duration::ZERO)));
        }
        let family = Family::of(self, &context.client)?;
        let (seen, stored) = observe::observe(self, &family, &context.client).await?;
        let decision = decide::decide(self, &seen, now);
        for action in &decision.actions {
            apply::apply(action, &names(self), &stored, &family, &context.pods).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn conditions(status: &BenchmarkRunStatus) -> &[Condition] {
        &status.conditions
    }

    fn note_trouble(status: &mut BenchmarkRunStatus, trouble: String) {
        if status.completed_at.is_none() {
            status.conditions.iter_mut().for_each(|condition| condition.message.clone_from(&trouble));
            status.report.message = Some(trouble);
        }
    }
}
