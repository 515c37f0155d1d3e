//! Carries out the actions of a decision.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::PostParams};

use super::{config_map_name, decide::Action, observe::PUBLICATION_ANNOTATION};
use crate::{
    api::LatencyModel,
    latency::MODEL_FILE,
    operator::{PodSettings, family::Family, job::Errand},
    pod::{Letter, Names, TrainingOrder, put_file},
};

const CARD_FILE: &str = "card.yaml";

pub async fn apply(
    action: &Action,
    owner: &LatencyModel,
    published: Option<&ConfigMap>,
    family: &Family,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => family.remove(leftover).await,
        Action::Launch(names, order) => launch(names, order, family, pods).await,
        Action::Publish(publication, model, card) => {
            let mut config_map = published.cloned().unwrap_or_else(|| family.config_map(config_map_name(owner), None));
            config_map.annotations_mut().insert(PUBLICATION_ANNOTATION.into(), serde_json::to_string(publication)?);
            put_file(&mut config_map, MODEL_FILE, model.to_json()?);
            put_file(&mut config_map, CARD_FILE, card.to_yaml()?);
            match published {
                Some(_) => family.replace(&config_map).await,
                // The name is the user's, so one that has appeared since is not ours to take for done.
                None => Ok(family.api().create(&PostParams::default(), &config_map).await.map(drop)?),
            }
        }
    }
}

async fn launch(names: &Names, order: &TrainingOrder, family: &Family, pods: &PodSettings) -> anyhow::Result<()> {
    let mut orders = family.config_map(names.orders(), Some(names));
    order.put(&mut orders)?;
    family.create(&orders).await?;
    family.create(&family.config_map(names.result(0), Some(names))).await?;
    let trainer = Errand {
        names,
        component: "trainer",
        pods: 1,
        retries: 3,
        deadline_seconds: Some(30 * 60),
        reads: order.sources.iter().flat_map(|source| source.config_maps.clone()).collect(),
        writes: vec![names.result(0)],
        env: Vec::new(),
        volumes: Default::default(),
    };
    trainer.start(family, pods).await
}
