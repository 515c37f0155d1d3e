//! A Service, and the servers that it leads to.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Service, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::Api;

use super::{
    address::{ip, scheme, url},
    cluster::Cluster,
    obstacle::{Obstacle, missing},
    pods::ReadyPods,
    resolved::Resolved,
};
use crate::{
    api::{BenchmarkRunSpec, ServiceRoute, ServiceTarget},
    client::{Access, Endpoint},
};

impl Cluster<'_> {
    pub(super) async fn service(&self, target: &ServiceTarget, spec: &BenchmarkRunSpec) -> anyhow::Result<Resolved> {
        let title = format!("Service {}", target.name);
        let service = self.service_spec(&target.name).await?.ok_or_else(|| missing(&title))?;
        let port = chosen_port(&service, target, &title)?;
        let own = match (selector(&service), &target.servers) {
            (Some(labels), None) => Some(self.servers(labels, &title, spec).await?),
            (Some(labels), Some(_)) => Some(ReadyPods::among(self.pods(labels).await?, labels, &title, false)?),
            (None, _) => None,
        };
        let on_pods =
            match service.ports.iter().flatten().find(|it| it.port == port).and_then(|it| it.target_port.as_ref()) {
                Some(IntOrString::Int(number)) => *number,
                Some(IntOrString::String(name)) => own.as_ref().and_then(|pods| pods.port_named(name)).unwrap_or(port),
                None => port,
            };
        // A headless Service's name leads straight to its pods, and nothing translates the port.
        let is_headless = service.cluster_ip.as_deref() == Some("None");
        let host = format!("{}.{}.svc", target.name, self.namespace);
        let mut endpoint = Endpoint::server(&url(scheme(spec), &host, if is_headless { on_pods } else { port } as u16));

        let is_direct = target.route == ServiceRoute::Pods;
        let (servers, scheme, port) = match (&target.servers, own) {
            (Some(named), _) => {
                let servers = self.servers(&named.selector, "spec.target.service.servers", spec).await?;
                // A router's TLS says nothing of the pods behind it.
                (servers, if is_direct { scheme(spec) } else { "http" }, named.port)
            }
            (None, Some(own)) => (own, scheme(spec), on_pods as u16),
            (None, None) => {
                needs_no_pods(target, spec, &title)?;
                let mut resolved = Resolved::at_one_address(Access::single(endpoint.unwatched()), None, spec);
                resolved.snapshot.warnings.push(format!(
                    "{title} has no selector, so nothing confirms who made the replies; see target.service.servers"
                ));
                return Ok(resolved);
            }
        };
        let pods = servers.pods.iter().filter_map(ip).map(|ip| Endpoint::server(&url(scheme, ip, port))).collect();
        if is_direct {
            let mut resolved = Resolved::at_each_pod(pods, &servers, spec);
            // Certificates name a Service, and not the addresses of its pods.
            resolved.access.host = Some(host).filter(|_| spec.target.tls.is_some() && target.servers.is_none());
            return Ok(resolved);
        }
        // A mesh lets calls through by the Service's name, so a lone pod's metrics are read there if they can be.
        let is_at_service = target.servers.is_none() && spec.target.metrics.iter().all(|page| page.port.is_none());
        endpoint.metrics_url = match &pods[..] {
            [_] if is_at_service => endpoint.metrics_url,
            [only] => only.metrics_url.clone(),
            _ => None,
        };
        Ok(Resolved::at_one_address(Access { pods, ..Access::single(endpoint) }, Some(&servers), spec))
    }

    /// The labels of the servers, as they now are.
    pub(super) async fn service_selector(
        &self,
        target: &ServiceTarget,
    ) -> kube::Result<Option<BTreeMap<String, String>>> {
        Ok(match &target.servers {
            Some(servers) => Some(servers.selector.clone()),
            None => self.service_spec(&target.name).await?.as_ref().and_then(selector).cloned(),
        })
    }

    async fn service_spec(&self, name: &str) -> kube::Result<Option<ServiceSpec>> {
        Ok(Api::<Service>::namespaced(self.client.clone(), self.namespace).get_opt(name).await?.and_then(|it| it.spec))
    }
}

fn selector(service: &ServiceSpec) -> Option<&BTreeMap<String, String>> {
    service.selector.as_ref().filter(|selector| !selector.is_empty())
}

fn chosen_port(service: &ServiceSpec, target: &ServiceTarget, title: &str) -> Result<i32, Obstacle> {
    let ports: Vec<_> = service.ports.iter().flatten().map(|port| port.port).collect();
    match (target.port.map(i32::from), &ports[..]) {
        (Some(port), _) if ports.is_empty() || ports.contains(&port) => Ok(port),
        (None, [port]) => Ok(*port),
        _ => Err(Obstacle::Unusable(format!(
            "{title} has the ports {ports:?}; set spec.target.service.port to one of them"
        ))),
    }
}

fn needs_no_pods(target: &ServiceTarget, spec: &BenchmarkRunSpec, title: &str) -> Result<(), Obstacle> {
    let needs = [
        ("route: Pods", target.route == ServiceRoute::Pods),
        ("expectImage", spec.target.expect_image.is_some()),
        ("expectLabels", !spec.target.expect_labels.is_empty()),
        ("abortOn.waitingRequests", spec.load.abort_on.is_some_and(|it| it.waiting_requests.is_some())),
    ];
    needs.iter().find(|(_, is_set)| *is_set).map_or(Ok(()), |(field, _)| {
        Err(Obstacle::Unusable(format!(
            "{title} has no selector, and {field} needs its pods; name them in spec.target.service.servers"
        )))
    })
}
