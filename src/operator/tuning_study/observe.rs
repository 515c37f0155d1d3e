//! Reads all that a decision about a study rests on, live from the API server.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context as _;
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ConfigMap, Pod, Service},
};
use kube::{ResourceExt, api::ListParams};

use super::{
    blueprint::Blueprint,
    names::{forecast_key, trial_name},
    seen::Seen,
};
use crate::{
    advisor::Example,
    api::{BenchmarkRun, TrialState, TuningStudy},
    input::read_nested,
    operator::{context::Context, job, owned_objects::OwnedObjects, target},
};

pub async fn observe(study: &TuningStudy, owned: &OwnedObjects, context: &Context) -> anyhow::Result<Seen> {
    let is_enabled = context.runs_studies;
    let status = study.status.clone().unwrap_or_default();
    let open = status.trials.last().filter(|trial| trial.state.is_open() && status.completed_at.is_none());
    let name = open.map(|_| trial_name(study, status.trials.len()));
    let is_open = |child: &String| Some(child) == name.as_ref();
    // The run is read first, so that a server that died under it is never missed.
    let (runs, copies) = (owned.all::<BenchmarkRun>().await?, owned.all::<Pod>().await?);
    let names = runs.iter().map(ResourceExt::name_any).chain(copies.iter().map(ResourceExt::name_any));
    let needed = (1..=status.trials.len()).filter(|_| status.completed_at.is_none());
    let needed: BTreeSet<_> = needed.map(|number| trial_name(study, number)).collect();
    let mut seen = Seen {
        spent_requests: owned.names::<ConfigMap>().await?.into_iter().filter(|name| !needed.contains(name)).collect(),
        forecast: context.forecasts.get(&forecast_key(study)),
        is_enabled,
        leftovers: names.filter(|name| !is_open(name)).collect(),
        copy: copies.into_iter().find(|copy| is_open(&copy.name_any())),
        run: runs.into_iter().find(|run| is_open(&run.name_any())),
        blueprint: None,
        history: Ok(Vec::new()),
        blocker: None,
        selected_by: None,
    };
    if status.completed_at.is_some() || !is_enabled {
        return Ok(seen);
    }

    let original = owned.api::<Deployment>().get_opt(&study.spec.deployment.name).await?.and_then(|it| it.spec);
    seen.blueprint = original.map(|it| Blueprint::of(it.template, &study.spec).map_err(|error| format!("{error:#}")));
    // A webhook may have added labels to ours.
    seen.selected_by =
        selected_by(seen.copy.as_ref().map_or(&owned.owner.labels(None), ResourceExt::labels), owned).await?;
    match (open.map(|trial| trial.state), &seen.copy) {
        (None, _) => seen.history = history(study, owned).await?.map_err(|error| format!("{error:#}")),
        (Some(TrialState::Starting), Some(copy)) => {
            seen.blocker = job::last_warning(owned, &copy.uid().unwrap_or_default()).await?
        }
        _ => {}
    }
    Ok(seen)
}

async fn selected_by(labels: &BTreeMap<String, String>, owned: &OwnedObjects) -> anyhow::Result<Option<String>> {
    let services = owned.api::<Service>().list(&ListParams::default()).await?.into_iter();
    let services = services.filter_map(|it| Some((format!("Service {}", it.name_any()), it.spec?.selector?)));
    let pools = target::pool_selectors(&owned.client, &owned.owner.namespace).await?;
    let selects = |selector: &BTreeMap<_, _>| selector.iter().all(|(key, value)| labels.get(key) == Some(value));
    // A Service with an empty selector selects nothing, unlike a pool.
    let services = services.filter(|(_, selector)| !selector.is_empty());
    Ok(services.chain(pools).find(|(_, selector)| selects(selector)).map(|(title, _)| title))
}

async fn history(study: &TuningStudy, owned: &OwnedObjects) -> kube::Result<anyhow::Result<Vec<Example>>> {
    let mut files = Vec::new();
    for name in BTreeSet::from_iter(study.spec.history.iter().map(|source| &source.config_map)) {
        let is_own = study.spec.output.iter().any(|output| output.config_map == *name);
        let config_map = owned.api::<ConfigMap>().get_opt(name).await?.or(is_own.then(ConfigMap::default));
        let Some(ConfigMap { data, binary_data, .. }) = config_map else {
            return Ok(Err(anyhow::anyhow!("ConfigMap {name} does not exist")));
        };
        let texts = data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes()));
        let all = texts.chain(binary_data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0)));
        files.extend(all.map(|(key, bytes)| (format!("ConfigMap {name}, {key}"), bytes)));
    }
    let read = |(title, bytes): (String, Vec<u8>)| read_nested(&bytes[..], Example::parse).context(title);
    Ok(files.into_iter().map(read).collect::<anyhow::Result<Vec<_>>>().map(|files| files.concat()))
}
