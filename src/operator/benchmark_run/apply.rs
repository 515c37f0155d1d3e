//! Carries out the actions of a decision.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;

use super::{
    action::Action,
    build::{self, put_command},
    observe::Stored,
    seen::Orders,
};
use crate::{
    operator::{build::PodSettings, launch::start_job, owned_objects::OwnedObjects},
    pod::{Command, ConfigMapValue, JobNames},
};

pub async fn apply(
    action: &Action,
    names: &JobNames,
    stored: &Stored,
    owned: &OwnedObjects,
    pods: &PodSettings,
) -> anyhow::Result<()> {
    match action {
        Action::Remove(leftover) => owned.remove(leftover).await,
        Action::Launch(orders) => launch(orders, names, owned, pods).await,
        Action::SaveLedger(ledger) => {
            rewrite(|config_map| ledger.put(config_map), &names.ledger(), stored, owned).await
        }
        Action::SaveTarget(snapshot) => rewrite(|orders| snapshot.put(orders), &names.orders(), stored, owned).await,
        Action::Order(command) => rewrite(|orders| put_command(*command, orders), &names.orders(), stored, owned).await,
        Action::StopAndUpload(upload_request) => {
            rewrite(
                |orders| upload_request.put(orders).and(put_command(Command::Stop, orders)),
                &names.orders(),
                stored,
                owned,
            )
            .await
        }
    }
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

async fn launch(orders: &Orders, names: &JobNames, owned: &OwnedObjects, pods: &PodSettings) -> anyhow::Result<()> {
    for config_map in build::config_maps(orders, names, &owned.owner)? {
        owned.create(&config_map).await?;
    }
    start_job(&build::workers(&orders.config, names), owned, pods).await
}
