//! Carries out the actions of a decision.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::{
    SAMPLES_LABEL,
    decide::Action,
    observe::{Orders, Stored},
    queue::HOLDS_PODS_LABEL,
    workers,
};
use crate::{
    operator::{PodSettings, family::Family},
    pod::{Command, Letter, Names},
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
        Action::SaveLedger(ledger) => rewrite(|page| ledger.put(page), &names.ledger(), stored, family).await,
        Action::Order(command) => rewrite(|orders| order(*command, orders), &names.orders(), stored, family).await,
        Action::StopAndShip(shipment) => {
            rewrite(|orders| shipment.put(orders).and(order(Command::Stop, orders)), &names.orders(), stored, family)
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
    family: &Family,
) -> anyhow::Result<()> {
    let mut config_map = stored.get(name).with_context(|| format!("ConfigMap {name} was not read"))?.clone();
    change(&mut config_map)?;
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
    orders.labels_mut().insert(HOLDS_PODS_LABEL.into(), "true".into());
    order(*command, &mut orders)?;
    family.create(&orders).await?;
    family.create(&config_map(names.ledger())).await?;
    for worker in 0..plan.workers {
        let mut samples = config_map(names.samples(worker));
        samples.labels_mut().insert(SAMPLES_LABEL.into(), "true".into());
        family.create(&samples).await?;
        family.create(&config_map(names.result(worker))).await?;
    }
    workers::errand(plan, names).start(family, pods).await
}
