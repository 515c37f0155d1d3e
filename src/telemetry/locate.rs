//! Finds the page on which a server has its engine's metrics.

use futures::future::try_join_all;

use super::scrape::queue_length;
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
    Ok(try_join_all(pods.iter().map(of_pod)).await?.into_iter().flatten().collect())
}
