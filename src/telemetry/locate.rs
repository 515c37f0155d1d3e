//! Finds the page on which a server has its engine's metrics.

use std::collections::BTreeSet;

use anyhow::ensure;
use futures::future::{join_all, try_join_all};

use super::scrape::{page, queue_length};
use crate::{
    api::Target,
    client::{Access, Credentials, Endpoint},
    http::Server,
};

/// The first of the endpoint's possible pages that has gauges, or else the likeliest.
pub async fn locate(
    access: &Access,
    endpoint: &Endpoint,
    target: &Target,
    credentials: &Credentials,
) -> anyhow::Result<Option<Server>> {
    let mut pages = access.metrics_pages(endpoint, target.metrics.as_ref(), credentials)?;
    if let [likeliest, other] = &pages[..]
        && queue_length(likeliest).await.is_none()
        && queue_length(other).await.is_some()
    {
        return Ok(pages.pop());
    }
    Ok(pages.into_iter().next())
}

/// The page of every pod, each with the pod's address.
pub async fn locate_all(
    access: &Access,
    target: &Target,
    credentials: &Credentials,
) -> anyhow::Result<Vec<(String, Server)>> {
    let none = Credentials::default();
    let of_pod = async |pod: &Endpoint| {
        // A pod behind a gateway is shown nothing that is meant for the gateway. One that speaks TLS is behind none.
        let shown = if access.pods.is_empty() || pod.url.starts_with("https:") { credentials } else { &none };
        anyhow::Ok(
            locate(access, &Endpoint::server(&pod.url), target, shown).await?.map(|page| (pod.url.clone(), page)),
        )
    };
    let pods = if access.pods.is_empty() { &access.endpoints } else { &access.pods };
    // All ports of a pod share the page that is on a port of its own.
    let (has_own_port, mut hosts) = (target.metrics.iter().any(|page| page.port.is_some()), BTreeSet::new());
    let pods = pods.iter().filter(|pod| !has_own_port || hosts.insert(pod.url.rsplit_once(':').map(|(host, _)| host)));
    Ok(try_join_all(Vec::from_iter(pods).into_iter().map(of_pod)).await?.into_iter().flatten().collect())
}

/// A page that the spec names and no pod has is a mistake, which would switch off the check of their counters.
pub async fn check_named(pods: &[(String, Server)], target: &Target) -> anyhow::Result<()> {
    let Some(((url, _), named)) = pods.first().zip(target.metrics.as_ref()) else { return Ok(()) };
    let pages = join_all(pods.iter().map(async |(_, metrics)| page(metrics).await.is_some())).await;
    let port = named.port.map(|port| format!(" on port {port}")).unwrap_or_default();
    let path = named.path.as_deref().unwrap_or("/metrics");
    ensure!(pages.contains(&true), "spec.target.metrics: the server at {url} gives no page {path}{port}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::spec;

    #[tokio::test]
    async fn a_page_that_the_ports_of_a_pod_share_is_counted_once() {
        let endpoints =
            ["http://127.0.0.1:8000", "http://127.0.0.1:8001", "http://127.0.0.2:8000"].map(Endpoint::server);
        let access = Access { endpoints: endpoints.into(), ..Access::default() };
        // With a path, no page is asked for.
        for (metrics, pages) in [(json!({"path": "/m"}), 3), (json!({"path": "/m", "port": 8002}), 2)] {
            let target = spec(json!({"target": {"url": "http://server", "metrics": metrics}})).target;
            assert_eq!(locate_all(&access, &target, &Credentials::default()).await.unwrap().len(), pages);
        }
    }
}
