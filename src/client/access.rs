//! How to reach a target.

use std::collections::BTreeMap;

use anyhow::Context;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::credentials::Credentials;
use crate::{
    api::MetricsPage,
    http::{Headers, Server},
};

/// Envoy AI Gateway sets this header to the model in a request's body, and routes by it.
pub const MODEL_HEADER: &str = "x-ai-eg-model";

/// A target, resolved to addresses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub endpoints: Vec<Endpoint>,
    /// The name that a gateway's route expects, in the Host header and in TLS.
    pub host: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// The start of the API's paths that a gateway puts back.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub omitted: String,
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

    /// With no one pod behind it.
    pub fn unwatched(self) -> Self {
        Self { metrics_url: None, ..self }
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
        Ok(Server::new(root(&endpoint.url), self.host.as_deref(), &headers, &credentials.tls)?.omitting(&self.omitted))
    }

    /// Where an endpoint's metrics may be, the likeliest first. trtllm-serve has JSON at the usual path.
    pub fn metrics_pages(
        &self,
        endpoint: &Endpoint,
        page: Option<&MetricsPage>,
        credentials: &Credentials,
    ) -> anyhow::Result<Vec<Server>> {
        let Some(usual) = &endpoint.metrics_url else { return Ok(Vec::new()) };
        let mut url: Url = usual.parse().with_context(|| format!("{usual} is not a URL"))?;
        if let Some(port) = page.and_then(|page| page.port) {
            url.set_port(Some(port)).ok().with_context(|| format!("{usual} can have no port"))?;
            url.set_path("/metrics");
        }
        let urls = match page.and_then(|page| page.path.as_ref()) {
            Some(path) => {
                url.set_path(path);
                vec![url]
            }
            None => vec![url.clone(), url.join("prometheus/metrics")?],
        };
        // A pod behind a gateway is called directly, and is shown nothing that is meant for the gateway.
        let none = Credentials::default();
        let shown = if *endpoint == Endpoint::server(&endpoint.url) || usual.starts_with("https:") {
            credentials
        } else {
            &none
        };
        let host = self.host.as_deref().filter(|_| self.pods.is_empty());
        urls.iter().map(|url| Ok(Server::new(url.as_str(), host, &shown.headers, &shown.tls)?.at(url.path()))).collect()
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
