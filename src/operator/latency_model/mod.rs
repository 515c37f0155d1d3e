//! The controller of LatencyModels.

mod apply;
mod decide;
mod observe;
mod sources;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;

pub use sources::may_learn_from;

use super::{
    family::Family,
    pass::{Context, Reconciled},
};
use crate::api::{LatencyModel, LatencyModelStatus};

const TRAINED: &str = "Trained";

fn config_map_name(model: &LatencyModel) -> String {
    model.spec.publish.config_map.clone().unwrap_or_else(|| format!("{}-latency", model.name_any()))
}

impl Reconciled for LatencyModel {
    const HEADLINE: &str = TRAINED;

    async fn advance(
        &self,
        context: &Context,
        now: Timestamp,
    ) -> anyhow::Result<(LatencyModelStatus, Option<Duration>)> {
        let family = Family::of(self, &context.client)?;
        let (seen, published) = observe::observe(self, &family).await?;
        let decision = decide::decide(self, &seen, now);
        for action in &decision.actions {
            apply::apply(action, self, published.as_ref(), &family, &context.pods).await?;
        }
        Ok((decision.status, decision.wake))
    }

    fn conditions(status: &LatencyModelStatus) -> &[Condition] {
        &status.conditions
    }

    fn note_trouble(status: &mut LatencyModelStatus, trouble: String) {
        status.message = Some(trouble);
    }
}
