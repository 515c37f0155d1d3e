//! Whether the workloads behind some pods still have a change to roll out.
//!
//! Ready pods do not show it: the first new pod may not exist yet, or may be held back by a quota.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::{Resource, ResourceExt, api::DynamicObject};

use super::{
    cluster::{Cluster, found},
    obstacle::Obstacle,
};

pub(super) async fn check(cluster: &Cluster<'_>, pods: &[Pod]) -> anyhow::Result<()> {
    let mut owners: BTreeSet<_> = pods.iter().filter_map(workload_of).collect();
    let mut seen = BTreeSet::new();
    while let Some((kind, name)) = owners.pop_first() {
        let api = cluster.dynamic(cluster.namespace, "apps", "v1", &kind);
        let Some(owner) = found(api.get(&name).await)? else { continue };
        if kind != "ReplicaSet" && !is_rolled_out(&owner) {
            return Err(Obstacle::Wait(format!("{kind} {name} is rolling out")).into());
        }
        owners.extend(workload_of(&owner).filter(|next| seen.insert(next.clone())));
    }
    Ok(())
}

/// The kind and name of an object's controller, if it is one that we can read.
fn workload_of(object: &impl Resource) -> Option<(String, String)> {
    let owner = object.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    let is_known =
        owner.api_version == "apps/v1" && ["ReplicaSet", "Deployment", "StatefulSet"].contains(&&*owner.kind);
    is_known.then(|| (owner.kind.clone(), owner.name.clone()))
}

fn is_rolled_out(workload: &DynamicObject) -> bool {
    let (status, wanted) = (&workload.data["status"], &workload.data["spec"]["replicas"]);
    status["observedGeneration"].as_i64() >= workload.metadata.generation
        && status["updatedReplicas"] == *wanted
        && status["replicas"] == *wanted
}
