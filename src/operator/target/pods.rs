//! The pods behind a target.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, Pod};
use kube::{Api, ResourceExt, api::ListParams, core::Selector};

use super::{
    cluster::Cluster,
    fingerprint::{environment, fingerprint, template},
    obstacle::Obstacle,
    pod_set::PodSet,
    pod_state::{is_ready, is_terminating, lasting_fault},
    rollout::StatefulSets,
    snapshot::TargetSnapshot,
};
use crate::{
    api::{BenchmarkRunSpec, Mode, Target, TargetStatus},
    base::hash::short_hash,
    measure::ModelSlo,
};

/// In a LeaderWorkerSet's group, all pods but the first have a template of their own.
const WORKER_INDEX_LABEL: &str = "leaderworkerset.sigs.k8s.io/worker-index";

/// Pods that are all Ready, in order of name.
pub struct ReadyPods {
    pub pods: Vec<Pod>,
    /// Replicas that cannot start, each with the cause.
    left_out: Vec<String>,
    stateful_sets: StatefulSets,
}

impl Cluster<'_> {
    /// The pods that are to be measured, once they are what the spec expects and no rollout is under way.
    pub(super) async fn servers(
        &self,
        labels: &BTreeMap<String, String>,
        title: &str,
        spec: &BenchmarkRunSpec,
    ) -> anyhow::Result<ReadyPods> {
        let servers = ReadyPods::among(self.pods(labels).await?, labels, title, is_gate(spec))?;
        servers.expect(&spec.target)?;
        Ok(ReadyPods { stateful_sets: self.rolled_out(&servers.pods, is_gate(spec)).await?, ..servers })
    }

    /// Those that have not finished.
    pub(super) async fn pods(&self, labels: &BTreeMap<String, String>) -> kube::Result<Vec<Pod>> {
        let params = ListParams::default().labels_from(&Selector::from_iter(labels.clone()));
        let params = params.fields("status.phase!=Succeeded,status.phase!=Failed");
        Ok(Api::namespaced(self.client.clone(), self.namespace).list(&params).await?.items)
    }
}

/// A gate's verdict is on all the replicas that were asked for. Any other run measures what there is.
fn is_gate(spec: &BenchmarkRunSpec) -> bool {
    spec.mode == Mode::Gate && (spec.baseline.is_some() || ModelSlo::all(spec).iter().any(|slo| slo.enforced))
}

impl ReadyPods {
    pub(super) fn among(
        mut pods: Vec<Pod>,
        labels: &BTreeMap<String, String>,
        title: &str,
        needs_all: bool,
    ) -> Result<Self, Obstacle> {
        pods.sort_by_key(ResourceExt::name_any);
        let wait = |state: String| Err(Obstacle::Wait(format!("{title} {state}")));
        if let Some(pod) = pods.iter().find(|pod| is_terminating(pod)) {
            return wait(format!("is rolling out: pod {} is terminating", pod.name_any()));
        } else if pods.is_empty() {
            return wait(format!("selects no pod with {}", Selector::from_iter(labels.clone())));
        }
        let (pods, unready): (Vec<_>, Vec<_>) = pods.into_iter().partition(is_ready);
        let (templates, mut left_out) = (distinct(&pods, template), Vec::new());
        for pod in &unready {
            let name = pod.name_any();
            match lasting_fault(pod) {
                Some(fault) if !needs_all && templates.contains(&template(pod)) => {
                    left_out.push(format!("{name} ({fault})"));
                }
                Some(fault) => return wait(format!("is rolling out: pod {name} is not Ready ({fault})")),
                None => return wait(format!("is rolling out: pod {name} is not Ready")),
            }
        }
        Ok(Self { pods, left_out, stateful_sets: StatefulSets::new() })
    }

    pub(super) fn expect(&self, target: &Target) -> Result<(), Obstacle> {
        for pod in &self.pods {
            let wait = |state: String| Err(Obstacle::Wait(format!("pod {} {state}", pod.name_any())));
            let images: Vec<_> = containers(pod).filter_map(|it| it.image.as_deref()).collect();
            // A digest that an admission webhook has added to the image does not make it another.
            let runs = |image: &str| {
                images.iter().any(|found| *found == image || found.split_once('@').is_some_and(|it| it.0 == image))
            };
            if let Some(image) = target.expect_image.as_ref().filter(|image| !runs(image)) {
                return wait(format!("runs {}, and not yet {image}", images.join(" and ")));
            }
            for (name, value) in &target.expect_labels {
                match pod.labels().get(name) {
                    Some(found) if found == value => {}
                    Some(found) => return wait(format!("has {name}={found}, and not yet {value}")),
                    None => return wait(format!("lacks the label {name}={value}")),
                }
            }
        }
        Ok(())
    }

    pub fn port_named(&self, name: &str) -> Option<i32> {
        let mut ports = self.pods.iter().flat_map(containers).flat_map(|container| container.ports.iter().flatten());
        ports.find(|port| port.name.as_deref() == Some(name)).map(|port| port.container_port)
    }

    pub fn snapshot(&self) -> TargetSnapshot {
        let images = self.pods.iter().flat_map(containers).filter_map(|container| container.image.clone());
        let roles = self.pods.iter().filter_map(|pod| pod.labels().get("llm-d.ai/role").cloned());
        let status = TargetStatus {
            url: None,
            images: Vec::from_iter(BTreeSet::from_iter(images)),
            templates: Vec::from_iter(distinct(&self.pods, template)),
            replicas: Some(self.pods.len() as u32),
            fingerprint: Some(short_hash(&distinct(&self.pods, fingerprint))),
            environment: Some(short_hash(&distinct(&self.pods, environment))),
            roles: Vec::from_iter(BTreeSet::from_iter(roles)),
        };
        let is_leader = |pod: &&Pod| pod.labels().get(WORKER_INDEX_LABEL).is_none_or(|index| index == "0");
        let templates = BTreeSet::from_iter(self.pods.iter().filter(is_leader).map(template)).len();
        let mixed = (templates > status.roles.len().max(1)).then(|| {
            format!("the pods are of {templates} templates, as in an unfinished rollout, so the figures are of a mix")
        });
        let left_out = (!self.left_out.is_empty())
            .then(|| format!("these pods cannot start, and were not measured: {}", self.left_out.join(", ")));
        TargetSnapshot {
            status,
            pod_set: Some(PodSet::of(&self.pods, self.stateful_sets.clone())),
            warnings: mixed.into_iter().chain(left_out).collect(),
            ..TargetSnapshot::default()
        }
    }
}

/// Why `pod` may refuse a call to its own address. Sidecars make those in plain text, whatever the mesh demands.
pub fn mesh_doubt(pod: &Pod) -> Option<String> {
    let native = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    containers(pod).chain(native).any(|container| container.name == "istio-proxy").then(|| {
        "the pods have Istio's sidecar, which under STRICT mTLS refuses calls to a pod's own address; \
         exempt their port in a PeerAuthentication's portLevelMtls"
            .into()
    })
}

fn containers(pod: &Pod) -> impl Iterator<Item = &Container> {
    pod.spec.iter().flat_map(|spec| &spec.containers)
}

fn distinct(pods: &[Pod], hash: fn(&Pod) -> String) -> BTreeSet<String> {
    pods.iter().map(hash).collect()
}
