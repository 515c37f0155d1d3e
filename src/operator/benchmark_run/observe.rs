//! Reads all that a decision about a run rests on, live from the API server.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Client, ResourceExt};

use super::{
    names::{SAMPLES_LABEL, names},
    seen::{Orders, Seen, SeenWorker},
    trigger, upload,
};
use crate::{
    api::BenchmarkRun,
    judge::Ledger,
    operator::{
        job::JobState,
        owned_objects::OwnedObjects,
        queue::HOLDS_PODS_LABEL,
        target::{self, TargetSnapshot},
    },
    pod::{Command, ConfigMapValue, JobNames, WorkerState, last_written},
    run::RunConfig,
};

/// The ConfigMaps as they were read, by name. Writes start from these, and so fail if they have changed since.
pub type Stored = BTreeMap<String, ConfigMap>;

pub async fn observe(run: &BenchmarkRun, owned: &OwnedObjects, client: &Client) -> anyhow::Result<(Seen, Stored)> {
    let (names, status) = (names(run), run.status.clone().unwrap_or_default());
    // The Job is read first: a worker writes its last word before it exits, so that word is never missed.
    let mut seen = Seen { job: JobState::observe(owned, &names).await?, ..Seen::default() };
    let is_settled =
        status.completed_at.is_some() && !matches!(seen.job, JobState::Active(_)) && !upload::is_awaited(run);
    let wanted = if is_settled { HOLDS_PODS_LABEL.into() } else { format!("!{SAMPLES_LABEL}") };
    let config_maps = owned.list::<ConfigMap>(&names, Some(&wanted)).await?;
    let stored: Stored =
        config_maps.into_iter().filter(|child| owned.owns(child)).map(|child| (child.name_any(), child)).collect();
    if let Err(error) = read_values(&mut seen, &stored, &names) {
        seen.config_map_fault = Some(format!("{error:#}"));
    }

    seen.rolled_out = trigger::has_rolled_out(run, client).await?;
    if status.started_at.is_none() {
        seen.leftovers = owned
            .by_job()
            .await?
            .into_iter()
            .filter(|(job, _)| *job != names.0)
            .flat_map(|(_, children)| children)
            .collect();
    }
    match &seen.orders {
        _ if status.completed_at.is_some() => {}
        None if status.started_at.is_none() => {
            seen.target = Some(target::resolve(client, &owned.owner.namespace, &run.spec).await?)
        }
        Some(Orders { config, snapshot, .. }) => {
            seen.drift = target::drift(client, &owned.owner.namespace, config, snapshot).await?;
        }
        _ => {}
    }
    Ok((seen, stored))
}

fn read_values(seen: &mut Seen, stored: &Stored, names: &JobNames) -> anyhow::Result<()> {
    let config_map = |name: String| stored.get(&name).ok_or_else(|| anyhow::anyhow!("ConfigMap {name} was deleted"));
    // Read first, so that its stages are kept whatever else is gone.
    let ledger = config_map(names.ledger()).and_then(Ledger::get).map(|ledger| seen.ledger = ledger);
    let orders = config_map(names.orders())?;
    let (Some(config), Some(snapshot), Some(command)) =
        (RunConfig::get(orders)?, TargetSnapshot::get(orders)?, Command::get(orders)?)
    else {
        anyhow::bail!("ConfigMap {} was emptied", names.orders());
    };
    let workers = config.workers;
    seen.orders = Some(Orders { config, snapshot, command });
    ledger?;
    for worker in 0..workers {
        let result = config_map(names.result(worker))?;
        let phase = WorkerState::get(result)?.map(|state| state.phase);
        seen.workers.push(SeenWorker { phase, last_contact: last_written(result).max(last_written(orders)) });
    }
    Ok(())
}
