//! Keeps the requests of a study's trials, and has the engine fitted to them.

use anyhow::Context as _;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::names::{forecast_key, trial_name};
use crate::{
    api::{BenchmarkRun, TuningStudy},
    operator::{benchmark_run, context::Context, owned_objects::OwnedObjects},
    plan::study::{Forecast, Goal, Replica, Study},
    pod::{ConfigMapValue, Runs, runs_in},
};

/// A trial has one worker. One of an earlier release keeps no requests, and the study then does without.
pub async fn keep_requests(run: &BenchmarkRun, owned: &OwnedObjects) -> anyhow::Result<()> {
    let samples = owned.api::<ConfigMap>().get_opt(&benchmark_run::names(run).samples(0)).await?;
    let Some(runs) = samples.and_then(|it| Runs::read(&it).ok()?) else { return Ok(()) };
    let mut kept = owned.owner.config_map(run.name_any(), None);
    runs.put(&mut kept)?;
    owned.create(&kept).await
}

pub async fn begin(
    study: &TuningStudy,
    plan: Study,
    goal: Goal,
    owned: &OwnedObjects,
    context: &Context,
) -> anyhow::Result<()> {
    let mut kept = Vec::new();
    for index in Replica::sources(&plan) {
        let config_map = owned.api::<ConfigMap>().get_opt(&trial_name(study, index + 1)).await?;
        kept.extend(config_map.filter(|it| owned.owns(it)).map(|it| (plan.trials[index].setting, it)));
    }
    let forecast = move || {
        let mut trials = Vec::new();
        for (setting, config_map) in kept {
            trials.extend(runs_in(&config_map)?.pop().map(|run| (setting, run)));
        }
        Forecast::of(&plan, &Replica::fit(trials)?, goal)
    };
    context.forecasts.begin(forecast_key(study), forecast).context("could not begin to fit the engine")
}
