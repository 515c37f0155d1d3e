//! An InferencePool of either version.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Client, ResourceExt,
    api::{DynamicObject, ListParams},
};

use super::{
    address::{ip, url},
    cluster::{Cluster, found},
    obstacle::Obstacle,
};
use crate::client::Endpoint;

const VERSIONS: [(&str, &str); 2] =
    [("inference.networking.k8s.io", "v1"), ("inference.networking.x-k8s.io", "v1alpha2")];
/// The current name of the annotation that narrows a pod's ports, and the older one.
const ACTIVE_PORTS: [&str; 2] = ["llm-d.ai/active-ports", "inference.networking.k8s.io/active-ports"];

#[derive(Debug, PartialEq)]
pub struct Pool {
    pub namespace: String,
    pub name: String,
    /// Both, where it is declared alike in each.
    pub groups: Vec<&'static str>,
    pub selector: BTreeMap<String, String>,
    pub ports: Vec<u16>,
    pub is_h2c: bool,
}

/// The title and the selector of every pool, whatever its ports.
pub async fn pool_selectors(client: &Client, namespace: &str) -> kube::Result<Vec<(String, BTreeMap<String, String>)>> {
    let mut selectors = Vec::new();
    for (group, version) in VERSIONS {
        let api = Cluster { client, namespace }.dynamic(group, version, "InferencePool");
        for pool in found(api.list(&ListParams::default()).await)?.into_iter().flatten() {
            let selector = &pool.data["spec"]["selector"];
            let labels = serde_json::from_value(selector.get("matchLabels").unwrap_or(selector).clone());
            selectors.push((format!("InferencePool {}", pool.name_any()), labels.unwrap_or_default()));
        }
    }
    Ok(selectors)
}

impl Pool {
    /// The newer version first.
    pub(super) async fn named(cluster: &Cluster<'_>, name: &str) -> anyhow::Result<Vec<Self>> {
        let (mut has_crd, mut is_declared, mut pools) = (false, false, Vec::<Self>::new());
        for (group, version) in VERSIONS {
            let answer = cluster.dynamic(group, version, "InferencePool").get(name).await;
            // Only an API that is served names the object that it lacks.
            has_crd |=
                matches!(&answer, Err(kube::Error::Api(status)) if status.message.contains(&format!("{name:?}")));
            let Some(object) = found(answer)? else { continue };
            is_declared = true;
            match (pools.first_mut(), Self::parse(group, &object)) {
                (Some(newer), Some(pool)) if (&newer.selector, &newer.ports) == (&pool.selector, &pool.ports) => {
                    newer.groups.push(group);
                }
                (_, pool) => pools.extend(pool),
            }
        }
        match (pools.is_empty(), is_declared, has_crd) {
            (true, true, _) => Err(Obstacle::Wait(format!("InferencePool {name} has no selector or no port")).into()),
            (true, false, false) => Err(Obstacle::Wait("the InferencePool CRD is not installed".into()).into()),
            _ => Ok(pools),
        }
    }

    pub(super) fn parse(group: &'static str, object: &DynamicObject) -> Option<Self> {
        let spec = &object.data["spec"];
        let (labels, ports) = match spec["targetPorts"].as_array() {
            Some(ports) => (&spec["selector"]["matchLabels"], ports.iter().map(|port| &port["number"]).collect()),
            None => (&spec["selector"], vec![&spec["targetPortNumber"]]),
        };
        let selector: BTreeMap<String, String> = serde_json::from_value(labels.clone()).ok()?;
        let ports = ports.into_iter().map(|port| port.as_u64()?.try_into().ok()).collect::<Option<_>>()?;
        // An empty selector would aim the load at every pod of the namespace.
        (!selector.is_empty()).then(|| Self {
            namespace: object.namespace().unwrap_or_default(),
            name: object.name_any(),
            groups: vec![group],
            selector,
            ports,
            is_h2c: spec["appProtocol"] == "kubernetes.io/h2c",
        })
    }

    /// Many servers of such a pool take HTTP/1.1 as well, so it is worth trying.
    pub fn protocol_doubt(&self) -> Option<String> {
        self.is_h2c.then(|| {
            let name = &self.name;
            format!(
                "InferencePool {name} has the appProtocol h2c, but load is sent in HTTP/1.1; go through its Gateway"
            )
        })
    }

    /// Each port of each pod is an endpoint of its own.
    pub fn endpoints(&self, pods: &[Pod], scheme: &str) -> Vec<Endpoint> {
        let mut endpoints = Vec::new();
        for pod in pods {
            let Some(ip) = ip(pod) else { continue };
            let active = ACTIVE_PORTS.iter().find_map(|name| pod.annotations().get(*name));
            let is_active =
                |port: &&u16| active.is_none_or(|list| list.split(',').any(|item| item.trim().parse() == Ok(**port)));
            endpoints.extend(self.ports.iter().filter(is_active).map(|port| Endpoint::server(&url(scheme, ip, *port))));
        }
        endpoints
    }
}
