//! A target that is ready for load.

use super::{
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
        let snapshot = TargetSnapshot { doubt: servers.pods.iter().find_map(mesh_doubt), ..servers.snapshot() };
        Self { access: Access { endpoints, ..Access::default() }, workers, snapshot }
    }
}
