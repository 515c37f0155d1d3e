//! The pods behind a target.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{Container, Pod};
use kube::{Api, Client, ResourceExt, api::ListParams, core::Selector};

use super::{
    fingerprint::{environment, fingerprint, template},
    obstacle::Obstacle,
    snapshot::{PodSet, TargetSnapshot},
};
use crate::{api::TargetStatus, base::hash::short_hash};

/// Pods that are all Ready, in order of name.
pub struct ReadyPods {
    pub pods: Vec<Pod>,
}

impl ReadyPods {
    pub async fn ready(
        client: &Client,
        namespace: &str,
        labels: &BTreeMap<String, String>,
        title: &str,
    ) -> anyhow::Result<Self> {
        let selector = Selector::from_iter(labels.clone()).to_string();
        Ok(Self::rolled_out(unfinished(client, namespace, &selector).await?, selector, title)?)
    }

    pub(super) fn rolled_out(mut pods: Vec<Pod>, selector: String, title: &str) -> Result<Self, Obstacle> {
        pods.sort_by_key(ResourceExt::name_any);
        let is_ready = |pod: &Pod| {
            let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
            conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
        };
        let wait = |state: String| Err(Obstacle::Wait(format!("{title} {state}")));
        if let Some(pod) = pods.iter().find(|pod| pod.metadata.deletion_timestamp.is_some()) {
            wait(format!("is rolling out: pod {} is terminating", pod.name_any()))
        } else if let Some(pod) = pods.iter().find(|pod| !is_ready(pod)) {
            wait(format!("is rolling out: pod {} is not Ready", pod.name_any()))
        } else if pods.is_empty() {
            wait(format!("selects no pod with {selector}"))
        } else {
            Ok(Self { pods })
        }
    }

    /// A digest that an admission webhook has added to the image does not make it another.
    pub fn expect_image(&self, image: &str) -> Result<(), Obstacle> {
        for pod in &self.pods {
            let images: Vec<_> =
                pod.spec.iter().flat_map(|spec| &spec.containers).filter_map(|it| it.image.as_deref()).collect();
            if !images
                .iter()
                .any(|found| *found == image || found.split_once('@').is_some_and(|(name, _)| name == image))
            {
                return Err(Obstacle::Wait(format!(
                    "pod {} runs {}, and not yet {image}",
                    pod.name_any(),
                    images.join(" and ")
                )));
            }
        }
        Ok(())
    }

    pub fn port_named(&self, name: &str) -> Option<i32> {
        let mut ports = self.containers().flat_map(|container| container.ports.iter().flatten());
        ports.find(|port| port.name.as_deref() == Some(name)).map(|port| port.container_port)
    }

    fn containers(&self) -> impl Iterator<Item = &Container> {
        self.pods.iter().flat_map(|pod| &pod.spec).flat_map(|spec| &spec.containers)
    }

    pub fn snapshot(&self) -> TargetSnapshot {
        let images: BTreeSet<_> = self.containers().filter_map(|container| container.image.clone()).collect();
        let status = TargetStatus {
            url: None,
            images: images.into_iter().collect(),
            templates: Vec::from_iter(self.pods.iter().map(template).collect::<BTreeSet<_>>()),
            replicas: Some(self.pods.len() as u32),
            fingerprint: Some(short_hash(&self.pods.iter().map(fingerprint).collect::<BTreeSet<_>>())),
            environment: Some(short_hash(&self.pods.iter().map(environment).collect::<BTreeSet<_>>())),
            roles: Vec::from_iter(self.pods.iter().filter_map(role).cloned().collect::<BTreeSet<_>>()),
        };
        TargetSnapshot { status, pod_set: Some(PodSet::of(&self.pods)) }
    }
}

fn role(pod: &Pod) -> Option<&String> {
    pod.labels().get("llm-d.ai/role")
}

pub(super) async fn unfinished(client: &Client, namespace: &str, selector: &str) -> kube::Result<Vec<Pod>> {
    let params = ListParams::default().labels(selector).fields("status.phase!=Succeeded,status.phase!=Failed");
    Ok(Api::namespaced(client.clone(), namespace).list(&params).await?.items)
}
