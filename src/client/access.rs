//! How to reach a target.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use reqwest::{
    Url,
    dns::{Addrs, Name, Resolve, Resolving},
    header::HeaderMap,
};
use serde::{Deserialize, Serialize};

/// Under the 5 s after which vLLM closes an idle connection, so that no request is sent into a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// A target, resolved to addresses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub endpoints: Vec<Endpoint>,
    /// The name that a gateway's route expects, in the Host header and in TLS.
    pub host: Option<String>,
    pub headers: BTreeMap<String, String>,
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

    /// The URL of `path` on each endpoint.
    pub fn urls(&self, path: &str) -> anyhow::Result<Vec<Url>> {
        let url = |endpoint: &Endpoint| -> anyhow::Result<Url> {
            let mut url = parse(&format!("{}{path}", root(&endpoint.url)))?;
            if let Some(host) = &self.host {
                url.set_host(Some(host)).with_context(|| format!("{host} is not a host name"))?;
            }
            Ok(url)
        };
        self.endpoints.iter().map(url).collect()
    }

    /// A client that sends each request once, straight to where it is addressed.
    pub fn http(&self) -> anyhow::Result<reqwest::Client> {
        let mut builder = reqwest::Client::builder()
            .no_proxy()
            .retry(reqwest::retry::never())
            .redirect(reqwest::redirect::Policy::none())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .user_agent(concat!("inferslo/", env!("CARGO_PKG_VERSION")));
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let parsed = name.parse::<reqwest::header::HeaderName>().ok().zip(value.parse().ok());
            let (name, value) = parsed.with_context(|| format!("the header {name} cannot be sent"))?;
            headers.insert(name, value);
        }
        if let (Some(_), Some(gateway)) = (&self.host, self.endpoints.first()) {
            let address = parse(&gateway.url)?.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            builder = builder.dns_resolver(AlwaysDial(address));
        }
        Ok(builder.default_headers(headers).build()?)
    }
}

fn parse(url: &str) -> anyhow::Result<Url> {
    url.parse().with_context(|| format!("{url} is not a URL"))
}

/// OpenAI clients are given a base URL that ends in `/v1`, so people write it both ways.
fn root(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    url.strip_suffix("/v1").filter(|root| !root.ends_with('/')).unwrap_or(url)
}

/// Resolves every name to the gateway, since a route's host name need not be in the cluster's DNS.
struct AlwaysDial(String);

impl Resolve for AlwaysDial {
    fn resolve(&self, _: Name) -> Resolving {
        let gateway = self.0.clone();
        Box::pin(async move { Ok(Box::new(tokio::net::lookup_host((gateway, 0)).await?) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_may_end_in_a_slash_or_in_v1() {
        for (base, expected) in [
            ("http://vllm:8000", "http://vllm:8000/v1/models"),
            ("http://vllm:8000/", "http://vllm:8000/v1/models"),
            ("https://gateway/llama/v1/", "https://gateway/llama/v1/models"),
            ("http://v1", "http://v1/v1/models"),
        ] {
            assert_eq!(Access::single(Endpoint::server(base)).urls("/v1/models").unwrap()[0].as_str(), expected);
        }
    }
}
