//! An InferencePool of either version.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt, api::ListParams};
use serde_json::Value;

use super::{
    address::url,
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
    pub group: &'static str,
    pub selector: BTreeMap<String, String>,
    pub ports: Vec<u16>,
}

/// The title and the selector of every pool, whatever its ports.
pub async fn pool_selectors(client: &Client, namespace: &str) -> kube::Result<Vec<(String, BTreeMap<String, String>)>> {
    let mut selectors = Vec::new();
    for (group, version) in VERSIONS {
        let api = Cluster { client, namespace }.dynamic(namespace, group, version, "InferencePool");
        for pool in found(api.list(&ListParams::default()).await)?.into_iter().flatten() {
            let selector = &pool.data["spec"]["selector"];
            let labels = serde_json::from_value(selector.get("matchLabels").unwrap_or(selector).clone());
            selectors.push((format!("InferencePool {}", pool.name_any()), labels.unwrap_or_default()));
        }
    }
    Ok(selectors)
}

impl Pool {
    pub(super) async fn get(cluster: &Cluster<'_>, name: &str) -> anyhow::Result<Option<Self>> {
        let mut has_crd = false;
        for (group, version) in VERSIONS {
            let answer = cluster.dynamic(cluster.namespace, group, version, "InferencePool").get(name).await;
            // Only an API that is served names the object that it lacks.
            has_crd |=
                matches!(&answer, Err(kube::Error::Api(status)) if status.message.contains(&format!("{name:?}")));
            if let Some(pool) = found(answer)? {
                let unusable = || Obstacle::Wait(format!("InferencePool {name} has no selector or no port"));
                return Ok(Some(Self::parse(group, &pool.data["spec"]).ok_or_else(unusable)?));
            }
        }
        if has_crd { Ok(None) } else { Err(Obstacle::Wait("the InferencePool CRD is not installed".into()).into()) }
    }

    pub(super) fn parse(group: &'static str, spec: &Value) -> Option<Self> {
        let (labels, ports) = match spec["targetPorts"].as_array() {
            Some(ports) => (&spec["selector"]["matchLabels"], ports.iter().map(|port| &port["number"]).collect()),
            None => (&spec["selector"], vec![&spec["targetPortNumber"]]),
        };
        let selector: BTreeMap<String, String> = serde_json::from_value(labels.clone()).ok()?;
        let ports = ports.into_iter().map(|port| port.as_u64()?.try_into().ok()).collect::<Option<_>>()?;
        // An empty selector would aim the load at every pod of the namespace.
        (!selector.is_empty()).then_some(Self { group, selector, ports })
    }

    /// Each port of each pod is an endpoint of its own.
    pub fn endpoints(&self, pods: &[Pod], scheme: &str) -> Vec<Endpoint> {
        let mut endpoints = Vec::new();
        for pod in pods {
            let Some(ip) = pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()) else { continue };
            let active = ACTIVE_PORTS.iter().find_map(|name| pod.annotations().get(*name));
            let is_active =
                |port: &&u16| active.is_none_or(|list| list.split(',').any(|item| item.trim().parse() == Ok(**port)));
            endpoints.extend(self.ports.iter().filter(is_active).map(|port| Endpoint::server(&url(scheme, ip, *port))));
        }
        endpoints
    }
}
