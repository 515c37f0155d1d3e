//! Finds the addresses and the pods of a URL, a Service or an InferencePool.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::Client;

use super::{
    address::scheme,
    cluster::Cluster,
    fingerprint::template,
    obstacle::{Obstacle, missing},
    pod_state::is_terminating,
    pool::Pool,
    resolved::Resolved,
};
use crate::{
    api::{BenchmarkRunSpec, PoolTarget, Route},
    client::{Access, Endpoint},
};

/// Fails only if the API server does.
pub async fn resolve(
    client: &Client,
    namespace: &str,
    spec: &BenchmarkRunSpec,
) -> anyhow::Result<Result<Resolved, Obstacle>> {
    let cluster = Cluster { client, namespace };
    Obstacle::within(match (&spec.target.url, &spec.target.service, &spec.target.inference_pool) {
        (Some(url), ..) => Ok(Resolved::at_one_address(Access::single(Endpoint::server(url)), None, spec)),
        (_, Some(service), _) => cluster.service(service, spec).await,
        (.., Some(pool)) => cluster.pool(pool, spec).await,
        _ => Err(Obstacle::Unusable("spec.target names no target".into()).into()),
    })
}

/// The templates of the target's pods, whatever state they are in. A target that is gone has none.
pub async fn templates(client: &Client, namespace: &str, spec: &BenchmarkRunSpec) -> anyhow::Result<BTreeSet<String>> {
    let pods = Cluster { client, namespace }.pods_now(spec).await?;
    Ok(pods.iter().filter(|pod| !is_terminating(pod)).map(template).collect())
}

impl Cluster<'_> {
    /// By the selector as it now is, since a blue-green switch changes only that.
    pub(super) async fn pods_now(&self, spec: &BenchmarkRunSpec) -> anyhow::Result<Vec<Pod>> {
        let selector = match (&spec.target.service, &spec.target.inference_pool) {
            (Some(service), _) => self.service_selector(service).await?,
            (_, Some(pool)) => match self.pool_in_use(pool, spec).await {
                Err(error) if error.is::<Obstacle>() => None,
                pool => Some(pool?.selector),
            },
            _ => None,
        };
        let Some(selector) = selector.filter(|selector| !selector.is_empty()) else { return Ok(Vec::new()) };
        Ok(self.pods(&selector).await?)
    }

    /// Of two pools that share a name, the one that a route leads to.
    pub(super) async fn pool_in_use(&self, target: &PoolTarget, spec: &BenchmarkRunSpec) -> anyhow::Result<Pool> {
        let mut pools = Pool::named(self, &target.name).await?.into_iter();
        let newer = pools.next().ok_or_else(|| missing(&format!("InferencePool {}", target.name)))?;
        if let Some(older) = pools.next().filter(|_| target.route == Route::Gateway)
            && !self.has_a_route_to(&newer, spec).await?
            && self.has_a_route_to(&older, spec).await?
        {
            return Ok(older);
        }
        Ok(newer)
    }

    async fn pool(&self, target: &PoolTarget, spec: &BenchmarkRunSpec) -> anyhow::Result<Resolved> {
        let (title, pool) = (format!("InferencePool {}", target.name), self.pool_in_use(target, spec).await?);
        let servers = self.servers(&pool.selector, &title, spec).await?;
        // A gateway's TLS says nothing of the pods behind it.
        let pods = pool.endpoints(&servers.pods, if target.route == Route::Pods { scheme(spec) } else { "http" });
        if pods.is_empty() {
            return Err(Obstacle::Wait(format!("{title} has no pod with an active port")).into());
        }
        if target.route == Route::Pods {
            let mut resolved = Resolved::at_each_pod(pods, &servers, spec);
            resolved.snapshot.doubt = pool.protocol_doubt().or(resolved.snapshot.doubt);
            return Ok(resolved);
        }
        let (mut access, route, doubt) = match (target.address.as_deref(), target.http_route.as_deref()) {
            (Some(address), None) => (Access::single(Endpoint::server(address).unwatched()), None, None),
            (address, route) => {
                let best = self.ways(&pool, route, address, spec).await?.swap_remove(0);
                (best.access, Some(best.route), best.doubt)
            }
        };
        if let ([gateway], [only]) = (&mut access.endpoints[..], &pods[..]) {
            gateway.metrics_url.clone_from(&only.metrics_url);
        }
        let mut resolved = Resolved::at_one_address(Access { pods, ..access }, Some(&servers), spec);
        (resolved.snapshot.route, resolved.snapshot.doubt) = (route, doubt);
        Ok(resolved)
    }
}
