//! How to reach a target.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::credentials::Credentials;
use crate::http::{Headers, Server};

/// A target, resolved to addresses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub endpoints: Vec<Endpoint>,
    /// The name that a gateway's route expects, in the Host header and in TLS.
    pub host: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Where the endpoints are not the pods themselves: the pods behind them, for their metrics.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pods: Vec<Endpoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    pub url: String,
    /// The metrics of the one pod behind `url`, if there is just one and we see all that we send to it.
    pub metrics_url: Option<String>,
}

impl Endpoint {
    /// One server, called directly.
    pub fn server(url: &str) -> Self {
        Self { url: url.to_owned(), metrics_url: Some(format!("{}/metrics", root(url))) }
    }
}

impl Access {
    pub fn single(endpoint: Endpoint) -> Self {
        Self { endpoints: vec![endpoint], ..Self::default() }
    }

    pub fn server(&self, endpoint: &Endpoint, credentials: &Credentials) -> anyhow::Result<Server> {
        let mut headers = Headers::default();
        self.headers.iter().try_for_each(|(name, value)| headers.set(name, value))?;
        headers.extend(&credentials.headers);
        Server::new(root(&endpoint.url), self.host.as_deref(), &headers, &credentials.tls)
    }

    /// The metrics of every pod, each with its address.
    pub fn all_metrics(&self, credentials: &Credentials) -> anyhow::Result<Vec<(String, Server)>> {
        let none = Credentials::default();
        let (pods, shown) = if self.pods.is_empty() { (&self.endpoints, credentials) } else { (&self.pods, &none) };
        // A pod that speaks TLS is the server that the credentials are for.
        let shown = |pod: &Endpoint| if pod.url.starts_with("https:") { credentials } else { shown };
        let page = |pod: &Endpoint| Ok((pod.url.clone(), self.metrics(&Endpoint::server(&pod.url), shown(pod))?));
        pods.iter().map(page).filter_map(|found| found.map(|(url, page)| Some((url, page?))).transpose()).collect()
    }

    /// A pod behind a gateway is called directly, and is shown nothing that is meant for the gateway.
    pub fn metrics(&self, endpoint: &Endpoint, credentials: &Credentials) -> anyhow::Result<Option<Server>> {
        let none = Credentials::default();
        let shown = if *endpoint == Endpoint::server(&endpoint.url) { credentials } else { &none };
        endpoint.metrics_url.as_ref().map(|url| Server::new(url, None, &shown.headers, &shown.tls)).transpose()
    }
}

/// OpenAI clients are given a base URL that ends in `/v1`, so people write it both ways.
pub fn root(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    url.strip_suffix("/v1").filter(|root| !root.ends_with('/')).unwrap_or(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_end_in_a_slash_or_in_v1() {
        for (base, expected) in [
            ("http://vllm:8000", "http://vllm:8000"),
            ("http://vllm:8000/", "http://vllm:8000"),
            ("https://gateway/llama/v1/", "https://gateway/llama"),
            ("http://v1", "http://v1"),
        ] {
            assert_eq!(root(base), expected);
        }
    }
}
