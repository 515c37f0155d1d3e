//! The controller of LatencyModels.

mod apply;
mod calibration;
mod decide;
mod observe;
mod predictor;
mod readings;
mod round;
mod sources;
mod status;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;

use observe::Destination;

use super::{
    conditions::find,
    metrics::Reading,
    owned_objects::{self, OwnedObjects},
    pass::{Context, Notice, Reconciled},
};
use crate::api::{LatencyModel, LatencyModelStatus};

const TRAINED: &str = "Trained";

fn config_map_name(model: &LatencyModel) -> String {
    model.spec.publish.config_map.clone().unwrap_or_else(|| format!("{}-latency", model.name_any()))
}

fn version_name(model: &LatencyModel, version: u32) -> String {
    owned_objects::names(model, format!("v{version}")).0
}

pub fn pool_name(model: &LatencyModel) -> String {
    owned_objects::names(model, "pool").0
}

fn picker_samples_name(model: &LatencyModel) -> String {
    owned_objects::names(model, "picker").0
}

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
            seen.serving = predictor::converge(self, has_model, &owned, &context.pods).await;
        }
        let decision = decide::decide(self, &seen, now);
        for action in &decision.actions {
            apply::apply(action, self, &owned, &context.pods).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn headline(status: &LatencyModelStatus) -> Option<Notice<'_>> {
        find(&status.conditions, TRAINED).map(|condition| Notice {
            condition,
            is_warning: condition.status == "False",
            occasion: None,
        })
    }

    fn readings(&self, _: &LatencyModelStatus) -> Vec<Reading> {
        self.status.iter().flat_map(readings::of).collect()
    }

    fn note_trouble(status: &mut LatencyModelStatus, trouble: String) {
        status.message = Some(trouble);
    }
}
