//! Finds the addresses and the pods of a URL, a Service or an InferencePool.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::{Pod, Service, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::{Api, Client, core::Selector};

use super::{
    address::url,
    cluster::Cluster,
    fingerprint::template,
    gateway,
    obstacle::{Obstacle, missing},
    pods::{self, ReadyPods},
    pool::Pool,
    rollout,
    snapshot::{PodSet, TargetSnapshot},
};
use crate::{
    api::{BenchmarkRunSpec, PoolTarget, Route, ServiceTarget},
    client::{self, Access, Endpoint},
};

/// A target that is ready for load.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    pub access: Access,
    pub workers: usize,
    pub snapshot: TargetSnapshot,
}

/// Fails only if the API server does.
pub async fn resolve(
    client: &Client,
    namespace: &str,
    spec: &BenchmarkRunSpec,
) -> anyhow::Result<Result<Resolved, Obstacle>> {
    let cluster = Cluster { client, namespace };
    let resolved = match (&spec.target.url, &spec.target.service, &spec.target.inference_pool) {
        (Some(url), ..) => Ok(behind_one_address(Access::single(Endpoint::server(url)), None, spec)),
        (_, Some(service), _) => cluster.service(service, spec).await,
        (.., Some(pool)) => cluster.pool(pool, spec).await,
        _ => Err(Obstacle::Unusable("spec.target names no target".into()).into()),
    };
    resolved.map(Ok).or_else(|error| match error.downcast_ref() {
        // Such as a Gateway in a namespace that the operator has not been let into.
        Some(kube::Error::Api(refusal)) if refusal.code == 403 => Ok(Err(Obstacle::Wait(refusal.message.clone()))),
        _ => error.downcast().map(Err),
    })
}

/// The templates of the target's pods, whatever state they are in. A target that is gone has none.
pub async fn templates(client: &Client, namespace: &str, spec: &BenchmarkRunSpec) -> anyhow::Result<BTreeSet<String>> {
    Ok(pods_now(client, namespace, spec).await?.iter().map(template).collect())
}

/// A pod that restarts or turns unready under load is no change: that is the server missing its SLO.
pub async fn has_changed(
    pod_set: &PodSet,
    client: &Client,
    namespace: &str,
    spec: &BenchmarkRunSpec,
) -> anyhow::Result<bool> {
    Ok(*pod_set != PodSet::of(&pods_now(client, namespace, spec).await?))
}

/// By the selector as it now is, since a blue-green switch changes only that.
async fn pods_now(client: &Client, namespace: &str, spec: &BenchmarkRunSpec) -> anyhow::Result<Vec<Pod>> {
    let cluster = Cluster { client, namespace };
    let selector = match (&spec.target.service, &spec.target.inference_pool) {
        (Some(service), _) => cluster.service_spec(&service.name).await?.and_then(|service| service.selector),
        (_, Some(pool)) => match Pool::get(&cluster, &pool.name).await {
            Err(error) if error.is::<Obstacle>() => None,
            pool => pool?.map(|pool| pool.selector),
        },
        _ => None,
    };
    let Some(selector) = selector.filter(|selector| !selector.is_empty()) else { return Ok(Vec::new()) };
    let mut pods = pods::unfinished(client, namespace, &Selector::from_iter(selector).to_string()).await?;
    pods.retain(|pod| pod.metadata.deletion_timestamp.is_none());
    Ok(pods)
}

impl Cluster<'_> {
    async fn service(&self, target: &ServiceTarget, spec: &BenchmarkRunSpec) -> anyhow::Result<Resolved> {
        let title = format!("Service {}", target.name);
        let service = self.service_spec(&target.name).await?.ok_or_else(|| missing(&title))?;
        let ports: Vec<_> = service.ports.iter().flatten().map(|port| port.port).collect();
        let port = match (target.port.map(i32::from), &ports[..]) {
            (Some(port), _) if ports.is_empty() || ports.contains(&port) => port,
            (None, [port]) => *port,
            _ => {
                return Err(Obstacle::Unusable(format!(
                    "{title} has the ports {ports:?}; set spec.target.service.port to one of them"
                ))
                .into());
            }
        };
        let servers = match service.selector.filter(|selector| !selector.is_empty()) {
            Some(selector) => Some(self.servers(&selector, &title, spec).await?),
            None if spec.target.expect_image.is_some() || watches_queues(spec) => {
                let fields = "expectImage and abortOn.waitingRequests";
                return Err(Obstacle::Unusable(format!("{title} has no selector, and {fields} need its pods")).into());
            }
            None => None,
        };
        let listed = service.ports.into_iter().flatten().find(|listed| listed.port == port);
        let on_pods = match listed.and_then(|listed| listed.target_port) {
            Some(IntOrString::Int(number)) => number,
            Some(IntOrString::String(name)) => {
                servers.as_ref().and_then(|servers| servers.port_named(&name)).unwrap_or(port)
            }
            None => port,
        };
        // A headless Service's name leads straight to its pods, and nothing translates the port.
        let port = if service.cluster_ip.as_deref() == Some("None") { on_pods } else { port };
        let mut endpoint =
            Endpoint::server(&format!("{}://{}.{}.svc:{port}", scheme(spec), target.name, self.namespace));
        endpoint.metrics_url.take_if(|_| servers.as_ref().is_none_or(|servers| servers.pods.len() > 1));
        let ips =
            servers.iter().flat_map(|servers| &servers.pods).filter_map(|pod| pod.status.as_ref()?.pod_ip.as_ref());
        let pods = ips.map(|ip| Endpoint::server(&url(scheme(spec), ip, on_pods as u16)));
        Ok(behind_one_address(Access { pods: pods.collect(), ..Access::single(endpoint) }, servers.as_ref(), spec))
    }

    async fn service_spec(&self, name: &str) -> kube::Result<Option<ServiceSpec>> {
        Ok(Api::<Service>::namespaced(self.client.clone(), self.namespace).get_opt(name).await?.and_then(|it| it.spec))
    }

    async fn pool(&self, target: &PoolTarget, spec: &BenchmarkRunSpec) -> anyhow::Result<Resolved> {
        let title = format!("InferencePool {}", target.name);
        let pool = Pool::get(self, &target.name).await?.ok_or_else(|| missing(&title))?;
        let servers = self.servers(&pool.selector, &title, spec).await?;
        // A gateway's TLS says nothing of the pods behind it.
        let endpoints = pool.endpoints(&servers.pods, if target.route == Route::Pods { scheme(spec) } else { "http" });
        if endpoints.is_empty() {
            return Err(Obstacle::Wait(format!("{title} has no pod with an active port")).into());
        }
        if target.route == Route::Pods {
            // Each endpoint has one owner, so more workers would have nothing to do.
            let workers = endpoints.len().min(spec.load.workers as usize);
            return Ok(Resolved {
                access: Access { endpoints, ..Access::default() },
                workers,
                snapshot: servers.snapshot(),
            });
        }
        let protocol = client::protocol(spec.target.protocol);
        let model = spec.models.first().map(|model| model.name.as_str()).or(protocol.capabilities().default_model);
        let api_path = protocol.path(model.unwrap_or_default(), spec.target.stream);
        let mut access = gateway::access(self, target, pool.group, &api_path, spec.target.tls.is_some()).await?;
        if let ([gateway], [only]) = (&mut access.endpoints[..], &endpoints[..]) {
            gateway.metrics_url.clone_from(&only.metrics_url);
        }
        access.pods = endpoints;
        Ok(behind_one_address(access, Some(&servers), spec))
    }

    async fn servers(
        &self,
        selector: &BTreeMap<String, String>,
        title: &str,
        spec: &BenchmarkRunSpec,
    ) -> anyhow::Result<ReadyPods> {
        let servers = ReadyPods::ready(self.client, self.namespace, selector, title).await?;
        spec.target.expect_image.iter().try_for_each(|image| servers.expect_image(image))?;
        rollout::check(self, &servers.pods).await?;
        Ok(servers)
    }
}

pub(super) fn behind_one_address(mut access: Access, servers: Option<&ReadyPods>, spec: &BenchmarkRunSpec) -> Resolved {
    let workers = spec.load.workers as usize;
    let mut snapshot = servers.map(ReadyPods::snapshot).unwrap_or_default();
    for endpoint in &mut access.endpoints {
        // No one of several workers would know all that the pod has been sent.
        endpoint.metrics_url.take_if(|_| workers > 1);
        snapshot.status.url = Some(endpoint.url.clone());
    }
    Resolved { access, workers, snapshot }
}

fn watches_queues(spec: &BenchmarkRunSpec) -> bool {
    spec.load.abort_on.is_some_and(|abort_on| abort_on.waiting_requests.is_some())
}

fn scheme(spec: &BenchmarkRunSpec) -> &'static str {
    if spec.target.tls.is_some() { "https" } else { "http" }
}
