//! The controller of TuningStudies.

mod apply;
mod blueprint;
mod decide;
mod flags;
mod observe;
mod status;
#[cfg(test)]
mod tests;
mod trial;

use std::time::Duration;

use jiff::Timestamp;

use super::{
    conditions::{COMPLETE, STALLED, find},
    metrics::Reading,
    owned_objects::{self, OwnedObjects},
    pass::{Context, Notice, Reconciled},
};
use crate::api::{TrialState, TuningStudy, TuningStudyStatus};

/// On a trial's BenchmarkRun, whose server is not the one that anybody else means.
pub const TRIAL_LABEL: &str = "inferslo.dev/trial";

fn study_name(study: &TuningStudy) -> String {
    owned_objects::names(study, study.status.as_ref().and_then(|status| status.study).unwrap_or(0)).0
}

/// Of its copy and of its run.
fn trial_name(study: &TuningStudy, number: usize) -> String {
    format!("{}-{number}", study_name(study))
}

impl Reconciled for TuningStudy {
    async fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> anyhow::Result<(TuningStudyStatus, Option<Duration>)> {
        if let Some(status) = status::begin(self, now) {
            return Ok((status, Some(Duration::ZERO)));
        }
        let owned = OwnedObjects::of(self, &context.client)?;
        let seen = observe::observe(self, &owned, context.runs_studies).await?;
        // Fitting a long history takes a second or two, which the Lease cannot wait for.
        let study = self.clone();
        let (mut decision, seen) =
            tokio::task::spawn_blocking(move || (decide::decide(&study, &seen, now), seen)).await?;
        for action in &decision.actions {
            apply::apply(action, self, &mut decision.status, &seen, &owned, now).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn headline(status: &TuningStudyStatus) -> Option<Notice<'_>> {
        Some(Notice {
            condition: find(&status.conditions, COMPLETE)?,
            is_warning: find(&status.conditions, STALLED).is_some(),
            occasion: Some(status.trials.len() as u32),
        })
    }

    fn readings(&self, _: &TuningStudyStatus) -> Vec<Reading> {
        Vec::new()
    }

    fn note_trouble(status: &mut TuningStudyStatus, trouble: String) {
        // Such as a quota that refuses the copy.
        if let Some(trial) = status.trials.last_mut().filter(|trial| trial.state == TrialState::Pending) {
            trial.message = Some(trouble.clone());
        }
        if status.completed_at.is_none() {
            status.conditions.iter_mut().for_each(|condition| condition.message.clone_from(&trouble));
            status.message = Some(trouble);
        }
    }
}
