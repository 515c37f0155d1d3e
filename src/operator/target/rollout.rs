//! Whether the workloads behind some pods still have a change to roll out.
//!
//! Ready pods do not show it: the first new pod may not exist yet, or may be held back by a quota.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Resource, ResourceExt, api::DynamicObject};

use super::{
    cluster::{Cluster, found},
    obstacle::Obstacle,
};

/// The generation of each, by name.
pub type StatefulSets = BTreeMap<String, i64>;

impl Cluster<'_> {
    /// Unless `needs_all`, a workload may lack replicas.
    pub(super) async fn rolled_out(&self, pods: &[Pod], needs_all: bool) -> anyhow::Result<StatefulSets> {
        let mut owners: BTreeSet<_> = pods.iter().filter_map(workload_of).collect();
        let (mut seen, mut rollouts, mut stateful_sets) = (BTreeSet::new(), BTreeSet::new(), StatefulSets::new());
        while let Some((kind, name)) = owners.pop_first() {
            // Its pods look sound until the garbage collector comes to them. Orphaned ones name no owner.
            let Some(owner) = self.workload(&kind, &name).await? else {
                return Err(
                    Obstacle::Wait(format!("{kind} {name} has been deleted, and its pods are about to go")).into()
                );
            };
            if kind != "ReplicaSet" && !is_rolled_out(&owner, needs_all) {
                return Err(Obstacle::Wait(format!("{kind} {name} is rolling out")).into());
            }
            // An Argo Rollout may rest in mid-canary, and a Service for the canary alone is ready then.
            if let Some(rollout) = controller(&owner).filter(|it| it.kind == "Rollout").map(|it| it.name.clone())
                && !rollouts.insert(rollout.clone())
            {
                let message = format!("Rollout {rollout} is rolling out: the target has pods of two of its revisions");
                return Err(Obstacle::Wait(message).into());
            }
            owners.extend(workload_of(&owner).filter(|next| seen.insert(next.clone())));
            // That of a LeaderWorkerSet's workers belongs to their leader, and goes with it after a crash.
            let outlives_crashes = kind == "StatefulSet" && controller(&owner).is_none_or(|it| it.kind != "Pod");
            stateful_sets.extend(owner.metadata.generation.filter(|_| outlives_crashes).map(|it| (name, it)));
        }
        Ok(stateful_sets)
    }

    /// The name of one that has since been scaled, updated or deleted.
    pub(super) async fn edited<'s>(&self, stateful_sets: &'s StatefulSets) -> kube::Result<Option<&'s String>> {
        for (name, generation) in stateful_sets {
            if self.workload("StatefulSet", name).await?.and_then(|it| it.metadata.generation) != Some(*generation) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    async fn workload(&self, kind: &str, name: &str) -> kube::Result<Option<DynamicObject>> {
        found(self.dynamic("apps", "v1", kind).get(name).await)
    }
}

fn controller(object: &impl Resource) -> Option<&OwnerReference> {
    object.owner_references().iter().find(|owner| owner.controller == Some(true))
}

/// The kind and name of an object's controller, if it is one that we can read.
fn workload_of(object: &impl Resource) -> Option<(String, String)> {
    let owner = controller(object)?;
    let is_known =
        owner.api_version == "apps/v1" && ["ReplicaSet", "Deployment", "StatefulSet"].contains(&&*owner.kind);
    is_known.then(|| (owner.kind.clone(), owner.name.clone()))
}

fn is_rolled_out(workload: &DynamicObject, needs_all: bool) -> bool {
    let status = &workload.data["status"];
    status["observedGeneration"].as_i64() >= workload.metadata.generation
        && status["updatedReplicas"] == status["replicas"]
        && (!needs_all || status["replicas"] == workload.data["spec"]["replicas"])
}
