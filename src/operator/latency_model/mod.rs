//! The controller of LatencyModels.

mod action;
mod apply;
mod build;
mod calibration;
mod decide;
mod names;
mod observe;
mod predictor;
mod publication;
mod readings;
mod repair;
mod round;
mod runs;
mod seen;
mod sources;
mod status;
#[cfg(test)]
mod tests;
mod warnings;

use std::time::Duration;

use jiff::Timestamp;

pub use names::pool_name;
use seen::Destination;
use status::TRAINED;

use super::{
    conditions::find,
    context::Context,
    metrics::Reading,
    owned_objects::OwnedObjects,
    pass::{Notice, Reconciled},
};
use crate::api::{LatencyModel, LatencyModelStatus};

impl Reconciled for LatencyModel {
    async fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> anyhow::Result<(LatencyModelStatus, Option<Duration>)> {
        let owned = OwnedObjects::of(self, &context.client)?;
        let mut seen = observe::observe(self, &owned, &context.client).await?;
        // A predictor would serve whatever is in somebody else's ConfigMap.
        if seen.destination != Destination::Foreign {
            let has_model = seen.destination != Destination::Empty;
            (seen.serving, seen.predictor_url) = predictor::converge(self, has_model, &owned, &context.pods).await;
        }
        let decision = decide::decide(self, &seen, now);
        decision.log();
        for action in &decision.actions {
            apply::apply(action, self, &owned, &context.pods).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn notice(status: &LatencyModelStatus) -> Option<Notice<'_>> {
        find(&status.conditions, TRAINED).map(|condition| Notice {
            condition,
            is_warning: condition.status == "False",
            sequence: None,
        })
    }

    fn readings(&self, _: &LatencyModelStatus) -> Vec<Reading> {
        self.status.iter().flat_map(readings::of).collect()
    }

    fn show_failure(status: &mut LatencyModelStatus, cause: String) {
        status.message = Some(cause);
    }
}
