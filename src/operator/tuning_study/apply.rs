//! Carries out the actions of a decision.

use anyhow::Context as _;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};

use super::{action::Action, build, forecast, names::study_name, seen::Seen};
use crate::{
    api::{BenchmarkRun, TuningStudy, TuningStudyStatus},
    operator::{
        context::Context,
        output_config_map::{HISTORY, OutputConfigMap},
        owned_objects::OwnedObjects,
    },
};

pub async fn apply(
    action: &Action,
    study: &TuningStudy,
    status: &mut TuningStudyStatus,
    seen: &Seen,
    owned: &OwnedObjects,
    context: &Context,
    now: Timestamp,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(name) => owned.delete::<BenchmarkRun>(name).await.and(owned.delete::<Pod>(name).await),
        Action::StartCopy(setting) => {
            let blueprint = seen.blueprint.iter().flatten().next().context("the Deployment was not read")?;
            owned.create(&build::copy(study, status, blueprint, *setting, &owned.owner)?).await
        }
        Action::StartRun(url) => owned.create(&build::run(study, status, url, &owned.owner)?).await,
        Action::KeepRequests => {
            let run = seen.run.as_ref().context("the run was not read")?;
            forecast::keep_requests(run, owned).await
        }
        Action::DropRequests(name) => owned.delete::<ConfigMap>(name).await,
        Action::Forecast(plan, goal) => forecast::begin(study, (**plan).clone(), *goal, owned, context).await,
        Action::Export(examples) => {
            let Some(output) = &study.spec.output else { return Ok(()) };
            let content = examples.iter().map(|example| format!("{}\n", example.row())).collect();
            let output_config_map = OutputConfigMap {
                kind: HISTORY,
                name: &output.config_map,
                key: &format!("{}.jsonl.gz", study_name(study)),
                content,
            };
            status.conditions.extend(output_config_map.save(owned, status.observed_generation, now).await?);
            Ok(())
        }
    }
}
