//! Carries out the actions of a decision.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    ResourceExt,
    api::{DeleteParams, PostParams},
};

use super::{
    action::Action,
    build,
    names::{config_map_name, version_name},
};
use crate::{
    api::{BenchmarkRun, LatencyModel},
    operator::{build::PodSettings, launch::start_job, owned_objects::OwnedObjects},
    pod::WITHHELD_ANNOTATION,
};

pub async fn apply(
    action: &Action,
    model: &LatencyModel,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => owned.remove(leftover).await,
        Action::Launch(names, order) => {
            for config_map in build::training_config_maps(order, names, &owned.owner)? {
                owned.create(&config_map).await?;
            }
            start_job(&build::trainer(model, order, names), owned, pods).await
        }
        Action::Keep(publication, trained, card, engine) => {
            owned
                .create(&build::kept_version(model, publication, (trained, card), engine.as_deref(), &owned.owner)?)
                .await
        }
        Action::Publish(version) => {
            let kept = owned.api::<ConfigMap>().get(&version_name(model, *version)).await?;
            let copy = |published: &mut ConfigMap| {
                published.annotations_mut().extend(kept.annotations().clone());
                (published.data, published.binary_data) = (kept.data, kept.binary_data);
            };
            change_published(model, owned, copy).await
        }
        Action::Withhold(withheld) => {
            let mark = |published: &mut ConfigMap| {
                published.annotations_mut().remove(WITHHELD_ANNOTATION);
                published.annotations_mut().extend(withheld.then(|| (WITHHELD_ANNOTATION.into(), "stale".into())));
            };
            change_published(model, owned, mark).await
        }
        Action::StartRun(run) => owned.create(&build::calibration_run(run, &owned.owner)).await,
        Action::RemoveRun(name) => {
            Ok(owned.api::<BenchmarkRun>().delete(name, &DeleteParams::default()).await.map(drop)?)
        }
    }
}

async fn change_published(
    model: &LatencyModel,
    owned: &OwnedObjects,
    change: impl FnOnce(&mut ConfigMap),
) -> anyhow::Result<()> {
    let ours = owned.api::<ConfigMap>().get_opt(&config_map_name(model)).await?.filter(|found| owned.owns(found));
    let mut config_map = ours.clone().unwrap_or_else(|| owned.owner.config_map(config_map_name(model), None));
    change(&mut config_map);
    match ours {
        Some(_) => owned.replace(&config_map).await,
        // The name is the user's, so one that has appeared since is not ours to take for done.
        None => Ok(owned.api().create(&PostParams::default(), &config_map).await.map(drop)?),
    }
}
