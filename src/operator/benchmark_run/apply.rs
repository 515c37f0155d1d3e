//! Carries out the actions of a decision.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::{action::Action, names::SAMPLES_LABEL, observe::Stored, seen::Orders, workers};
use crate::{
    operator::{owned_objects::OwnedObjects, queue::HOLDS_PODS_LABEL, template::PodSettings},
    pod::{Command, ConfigMapValue, Names},
};

pub async fn apply(
    action: &Action,
    names: &Names,
    stored: &Stored,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => owned.remove(leftover).await,
        Action::Launch(orders) => launch(orders, names, owned, pods).await,
        Action::SaveLedger(ledger) => rewrite(|page| ledger.put(page), &names.ledger(), stored, owned).await,
        Action::Order(command) => rewrite(|orders| order(*command, orders), &names.orders(), stored, owned).await,
        Action::StopAndUpload(upload_request) => {
            rewrite(
                |orders| upload_request.put(orders).and(order(Command::Stop, orders)),
                &names.orders(),
                stored,
                owned,
            )
            .await
        }
    }
}

fn order(command: Command, orders: &mut ConfigMap) -> anyhow::Result<()> {
    if command == Command::Stop {
        orders.labels_mut().remove(HOLDS_PODS_LABEL);
    }
    command.put(orders)
}

async fn rewrite(
    change: impl FnOnce(&mut ConfigMap) -> anyhow::Result<()>,
    name: &str,
    stored: &Stored,
    owned: &OwnedObjects,
) -> anyhow::Result<()> {
    let mut config_map = stored.get(name).with_context(|| format!("ConfigMap {name} was not read"))?.clone();
    change(&mut config_map)?;
    owned.replace(&config_map).await
}

async fn launch(
    Orders { config, snapshot, command }: &Orders,
    names: &Names,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    let config_map = |name| owned.config_map(name, Some(names));
    let mut orders = config_map(names.orders());
    config.put(&mut orders)?;
    snapshot.put(&mut orders)?;
    orders.labels_mut().insert(HOLDS_PODS_LABEL.into(), "true".into());
    order(*command, &mut orders)?;
    owned.create(&orders).await?;
    owned.create(&config_map(names.ledger())).await?;
    for worker in 0..config.workers {
        let mut samples = config_map(names.samples(worker));
        samples.labels_mut().insert(SAMPLES_LABEL.into(), "true".into());
        owned.create(&samples).await?;
        owned.create(&config_map(names.result(worker))).await?;
    }
    workers::job_request(config, names).start(owned, pods).await
}
