//! Reads all that a decision about a run rests on, live from the API server.

use std::collections::BTreeMap;

use futures::future::try_join_all;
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

/// Of workers. For a list, the API server may read every ConfigMap of the namespace.
const MOST_READ_BY_NAME: usize = 8;

/// The ConfigMaps as they were read, by name. Writes start from these, and so fail if they have changed since.
pub type Stored = BTreeMap<String, ConfigMap>;

pub async fn observe(run: &BenchmarkRun, owned: &OwnedObjects, client: &Client) -> anyhow::Result<(Seen, Stored)> {
    let (names, status) = (names(run), run.status.clone().unwrap_or_default());
    // The Job is read first: a worker writes its last word before it exits, so that word is never missed.
    let mut seen = Seen { job: JobState::observe(owned, &names).await?, ..Seen::default() };
    let is_settled =
        status.completed_at.is_some() && !matches!(seen.job, JobState::Active(_)) && !upload::is_awaited(run);
    let config_maps = config_maps(owned, &names, is_settled).await?;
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

/// Of a run that has settled, only its orders, and only while they hold pods.
async fn config_maps(owned: &OwnedObjects, names: &JobNames, is_settled: bool) -> kube::Result<Vec<ConfigMap>> {
    let api = owned.api::<ConfigMap>();
    let orders = api.get_opt(&names.orders()).await?;
    if is_settled {
        return Ok(Vec::from_iter(orders.filter(|orders| orders.labels().contains_key(HOLDS_PODS_LABEL))));
    }
    let workers = orders.as_ref().and_then(|orders| RunConfig::get(orders).ok()?).map_or(0, |config| config.workers);
    if workers > MOST_READ_BY_NAME {
        return owned.list(names, Some(&format!("!{SAMPLES_LABEL}"))).await;
    }
    let others = (0..workers).map(|worker| names.result(worker)).chain([names.ledger()]);
    let others = try_join_all(others.map(async |name| api.get_opt(&name).await)).await?;
    Ok(orders.into_iter().chain(others.into_iter().flatten()).collect())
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
