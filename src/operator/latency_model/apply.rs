//! Carries out the actions of a decision.

use k8s_openapi::{ByteString, api::core::v1::ConfigMap};
use kube::{
    ResourceExt,
    api::{DeleteParams, PostParams},
};
use serde_json::json;

use super::{
    action::Action,
    names::{config_map_name, version_name},
    publication::{PUBLICATION_ANNOTATION, VERSION_LABEL},
};
use crate::{
    api::{BenchmarkRun, LatencyModel},
    latency::MODEL_FILE,
    operator::{
        job::JobRequest,
        owned_objects::OwnedObjects,
        template::{PodSettings, Template},
    },
    pod::{ConfigMapValue, Mount, Names, TrainingOrder, WITHHELD_ANNOTATION, put_file},
};

const CARD_FILE: &str = "card.yaml";

pub async fn apply(
    action: &Action,
    owner: &LatencyModel,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => owned.remove(leftover).await,
        Action::Launch(names, order) => launch(names, order, owner, owned, pods).await,
        Action::Keep(publication, model, card) => {
            let mut config_map = owned.config_map(version_name(owner, publication.version), None);
            config_map.labels_mut().insert(VERSION_LABEL.into(), publication.version.to_string());
            config_map.annotations_mut().insert(PUBLICATION_ANNOTATION.into(), serde_json::to_string(publication)?);
            put_file(&mut config_map, MODEL_FILE, model.to_json()?);
            put_file(&mut config_map, CARD_FILE, card.to_yaml()?);
            if owner.spec.publish.llmd_joblib {
                let files = model.joblib_files()?.map(|(name, content)| (name.to_owned(), ByteString(content)));
                config_map.binary_data.get_or_insert_default().extend(files);
            }
            owned.create(&config_map).await
        }
        Action::Publish(version) => {
            let kept = owned.api::<ConfigMap>().get(&version_name(owner, *version)).await?;
            let copy = |published: &mut ConfigMap| {
                published.annotations_mut().extend(kept.annotations().clone());
                (published.data, published.binary_data) = (kept.data, kept.binary_data);
            };
            change_published(owner, owned, copy).await
        }
        Action::Withhold(withheld) => {
            let mark = |published: &mut ConfigMap| {
                published.annotations_mut().remove(WITHHELD_ANNOTATION);
                published.annotations_mut().extend(withheld.then(|| (WITHHELD_ANNOTATION.into(), "stale".into())));
            };
            change_published(owner, owned, mark).await
        }
        Action::StartRun(run) => {
            let mut metadata = owned.metadata(run.name_any(), None);
            metadata.labels.get_or_insert_default().extend(run.labels().clone());
            owned.create(&BenchmarkRun { metadata, ..(**run).clone() }).await
        }
        Action::RemoveRun(name) => {
            Ok(owned.api::<BenchmarkRun>().delete(name, &DeleteParams::default()).await.map(drop)?)
        }
    }
}

async fn change_published(
    owner: &LatencyModel,
    owned: &OwnedObjects,
    change: impl FnOnce(&mut ConfigMap),
) -> anyhow::Result<()> {
    let ours = owned.api::<ConfigMap>().get_opt(&config_map_name(owner)).await?.filter(|found| owned.owns(found));
    let mut config_map = ours.clone().unwrap_or_else(|| owned.config_map(config_map_name(owner), None));
    change(&mut config_map);
    match ours {
        Some(_) => owned.replace(&config_map).await,
        // The name is the user's, so one that has appeared since is not ours to take for done.
        None => Ok(owned.api().create(&PostParams::default(), &config_map).await.map(drop)?),
    }
}

async fn launch(
    names: &Names,
    order: &TrainingOrder,
    owner: &LatencyModel,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    let mut orders = owned.config_map(names.orders(), Some(names));
    order.put(&mut orders)?;
    owned.create(&orders).await?;
    owned.create(&owned.config_map(names.result(0), Some(names))).await?;
    if let Some(pool) = &order.pool {
        owned.create(&owned.config_map(pool.clone(), None)).await?;
    }
    let sources = order.sources.iter().flat_map(|source| source.config_maps.clone());
    let mounts = order.sources.iter().filter_map(|source| Mount::of(source.file.as_ref()?));
    let template = Template {
        component: "trainer",
        options: owner.spec.pod.clone().unwrap_or_default(),
        reads: sources.chain(order.rival.clone().map(|(name, _)| name)).collect(),
        writes: [names.result(0)].into_iter().chain(order.pool.clone()).collect(),
        volumes: mounts
            .map(|mount| (mount.folder, mount.volume))
            .chain([("/tmp".into(), json!({"emptyDir": {}}))])
            .collect(),
        ..Template::default()
    };
    JobRequest { names, template, pods: 1, retries: 3, deadline_seconds: Some(30 * 60) }.start(owned, pods).await
}
