//! The controller of TuningStudies.

mod action;
mod apply;
mod blueprint;
mod build;
mod decide;
mod flags;
mod forecast;
mod names;
mod observe;
mod seen;
mod status;
#[cfg(test)]
mod tests;
mod trial;

use std::time::Duration;

use jiff::Timestamp;

pub use names::TRIAL_LABEL;

use super::{
    conditions::{COMPLETE, STALLED, find},
    context::Context,
    metrics::Reading,
    owned_objects::OwnedObjects,
    pass::{Notice, Reconciled},
};
use crate::api::{TrialState, TuningStudy, TuningStudyStatus};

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
        let seen = observe::observe(self, &owned, context).await?;
        // Fitting a long history takes a second or two, which the Lease cannot wait for.
        let study = self.clone();
        let (mut decision, seen) =
            tokio::task::spawn_blocking(move || (decide::decide(&study, &seen, now), seen)).await?;
        decision.log();
        for action in &decision.actions {
            apply::apply(action, self, &mut decision.status, &seen, &owned, context, now).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn notice(status: &TuningStudyStatus) -> Option<Notice<'_>> {
        Some(Notice {
            condition: find(&status.conditions, COMPLETE)?,
            is_warning: find(&status.conditions, STALLED).is_some(),
            sequence: Some(status.trials.len() as u32),
        })
    }

    fn readings(&self, _: &TuningStudyStatus) -> Vec<Reading> {
        Vec::new()
    }

    fn show_failure(status: &mut TuningStudyStatus, cause: String) {
        // Such as a quota that refuses the copy.
        if let Some(trial) = status.trials.last_mut().filter(|trial| trial.state == TrialState::Pending) {
            trial.message = Some(cause.clone());
        }
        if status.completed_at.is_none() {
            status.conditions.iter_mut().for_each(|condition| condition.message.clone_from(&cause));
            status.message = Some(cause);
        }
    }
}
