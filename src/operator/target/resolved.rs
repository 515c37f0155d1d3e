//! A target that is ready for load.

use std::collections::BTreeMap;

use kube::ResourceExt;

use super::{
    address::ip,
    pods::{ReadyPods, mesh_doubt},
    snapshot::TargetSnapshot,
};
use crate::{
    api::BenchmarkRunSpec,
    client::{Access, Endpoint},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub access: Access,
    pub workers: usize,
    pub snapshot: TargetSnapshot,
}

impl Resolved {
    pub(super) fn at_one_address(mut access: Access, servers: Option<&ReadyPods>, spec: &BenchmarkRunSpec) -> Self {
        let workers = spec.load.workers as usize;
        let mut snapshot = servers.map(ReadyPods::snapshot).unwrap_or_default();
        snapshot.pod_names = servers.map(|servers| pod_names(&access.pods, servers)).unwrap_or_default();
        for endpoint in &mut access.endpoints {
            // No one of several workers would know all that the pod has been sent.
            endpoint.metrics_url.take_if(|_| workers > 1);
            snapshot.status.url = Some(endpoint.url.clone());
        }
        Self { access, workers, snapshot }
    }

    pub(super) fn at_each_pod(endpoints: Vec<Endpoint>, servers: &ReadyPods, spec: &BenchmarkRunSpec) -> Self {
        // Each endpoint has one owner, so more workers would have nothing to do.
        let workers = endpoints.len().min(spec.load.workers as usize);
        let (doubt, pod_names) = (servers.pods.iter().find_map(mesh_doubt), pod_names(&endpoints, servers));
        let snapshot = TargetSnapshot { doubt, pod_names, ..servers.snapshot() };
        Self { access: Access { endpoints, ..Access::default() }, workers, snapshot }
    }
}

/// An endpoint that shares its pod with others has its port in its name.
fn pod_names(endpoints: &[Endpoint], servers: &ReadyPods) -> BTreeMap<String, String> {
    let by_ip = BTreeMap::from_iter(servers.pods.iter().filter_map(|pod| Some((ip(pod)?, pod.name_any()))));
    let name = |Endpoint { url, .. }: &Endpoint| {
        let (host, port) = url.split_once("://")?.1.rsplit_once(':')?;
        let name = by_ip.get(host.trim_matches(['[', ']']))?;
        Some((url.clone(), if endpoints.len() > by_ip.len() { format!("{name}:{port}") } else { name.clone() }))
    };
    endpoints.iter().filter_map(name).collect()
}
