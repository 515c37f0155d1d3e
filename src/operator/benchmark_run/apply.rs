//! Carries out the actions of a decision.

use anyhow::Context;
use kube::ResourceExt;
use serde_json::json;

use super::{
    SAMPLES_LABEL,
    decide::Action,
    observe::{Orders, Stored},
};
use crate::{
    operator::{PodSettings, family::Family, job::Errand},
    pod::{Letter, Names, TOKENIZER_MOUNT},
    run::Plan,
};

pub async fn apply(
    action: &Action,
    names: &Names,
    stored: &Stored,
    family: &Family,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => family.remove(leftover).await,
        Action::Launch(orders) => launch(orders, names, family, pods).await,
        Action::SaveLedger(ledger) => rewrite(&**ledger, &names.ledger(), stored, family).await,
        Action::Order(command) => rewrite(command, &names.orders(), stored, family).await,
    }
}

async fn rewrite(letter: &impl Letter, name: &str, stored: &Stored, family: &Family) -> anyhow::Result<()> {
    let mut config_map = stored.get(name).with_context(|| format!("ConfigMap {name} was not read"))?.clone();
    letter.put(&mut config_map)?;
    family.replace(&config_map).await
}

async fn launch(
    Orders { plan, sighting, command }: &Orders,
    names: &Names,
    family: &Family,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    let config_map = |name| family.config_map(name, Some(names));
    let mut orders = config_map(names.orders());
    plan.put(&mut orders)?;
    sighting.put(&mut orders)?;
    command.put(&mut orders)?;
    family.create(&orders).await?;
    family.create(&config_map(names.ledger())).await?;
    for worker in 0..plan.workers {
        let mut samples = config_map(names.samples(worker));
        samples.labels_mut().insert(SAMPLES_LABEL.into(), "true".into());
        family.create(&samples).await?;
        family.create(&config_map(names.result(worker))).await?;
    }
    workers(plan, names).start(family, pods).await
}

fn workers<'a>(plan: &Plan, names: &'a Names) -> Errand<'a> {
    let tokenizer = plan.spec.tokenizer.as_ref();
    let token = tokenizer.and_then(|source| source.hugging_face.as_ref()?.token_secret_ref.as_ref());
    let token = token.map(|secret| json!({"name": "HF_TOKEN", "valueFrom": {"secretKeyRef": secret}}));
    let pod_uid = json!({"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}});
    let volume = tokenizer.and_then(|source| source.file.as_ref()).and_then(|file| {
        let config_map = file.config_map.as_ref().map(|source| json!({"configMap": {"name": source.name}}));
        config_map.or(file
            .pvc
            .as_ref()
            .map(|claim| json!({"persistentVolumeClaim": {"claimName": claim.name, "readOnly": true}})))
    });
    Errand {
        names,
        component: "worker",
        pods: plan.workers,
        // A second pod would send its load again.
        retries: 0,
        deadline_seconds: None,
        reads: Vec::new(),
        writes: (0..plan.workers).flat_map(|worker| [names.result(worker), names.samples(worker)]).collect(),
        env: [pod_uid].into_iter().chain(token).collect(),
        volumes: volume.map(|source| (TOKENIZER_MOUNT, source)).into_iter().collect(),
    }
}
