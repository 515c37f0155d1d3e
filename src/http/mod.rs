//! HTTP/1.1 to the servers that we measure.
//!
//! A general client spends more on each token than the kernel does, in hand-overs between tasks and in buffers for
//! each connection. Here a request is one task that owns its socket, and all sockets share a buffer. Nothing is
//! retried, redirected or proxied, and nothing limits the number of connections.

mod connection;
mod framing;
mod response;
mod socket;

use std::{collections::BTreeMap, io, sync::Arc};

use anyhow::{Context, ensure};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use tokio::io::AsyncWriteExt;

use connection::Pool;
pub use response::Response;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not connect: {0}")]
    Connect(io::Error),
    #[error("the connection broke: {0}")]
    Broken(io::Error),
    #[error("not valid HTTP: {0}")]
    Protocol(String),
}

/// A base URL, and the idle connections to it.
pub struct Server {
    pool: Arc<Pool>,
    root: String,
    /// The headers of every request, each with its line ending.
    headers: String,
}

impl Server {
    /// `host` is the name to ask for, in the Host header and in TLS, where that is not the one to dial.
    pub fn new(url: &str, host: Option<&str>, headers: &BTreeMap<String, String>) -> anyhow::Result<Self> {
        let url: Url = url.parse().with_context(|| format!("{url} is not a URL"))?;
        let address = url.host_str().with_context(|| format!("{url} has no host"))?;
        let authority = host.unwrap_or(url.authority());
        let standard =
            [("host", authority), ("user-agent", concat!("inferslo/", env!("CARGO_PKG_VERSION"))), ("accept", "*/*")];
        let is_overridden = |name: &str| headers.keys().any(|given| given.eq_ignore_ascii_case(name));
        let given = headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut lines = String::new();
        for (name, value) in standard.into_iter().filter(|(name, _)| !is_overridden(name)).chain(given) {
            ensure!(
                name.parse::<HeaderName>().is_ok() && value.parse::<HeaderValue>().is_ok(),
                "the header {name} cannot be sent"
            );
            lines += &format!("{name}: {value}\r\n");
        }
        let address = address.trim_matches(['[', ']']);
        let tls_name = (url.scheme() == "https").then(|| host.unwrap_or(address));
        Ok(Self {
            pool: Arc::new(Pool::new(address, url.port_or_known_default().unwrap_or(80), tls_name)?),
            root: url.path().trim_end_matches('/').to_owned(),
            headers: lines,
        })
    }

    /// Looks the name up now, so that the first request does not pay for it.
    pub async fn resolve(&self) {
        // If it fails, it fails again for each request, and is reported there.
        let _ = self.pool.addresses().await;
    }

    pub async fn post_json(&self, path: &str, body: Vec<u8>, on_written: impl FnOnce()) -> Result<Response, Error> {
        let (Self { root, headers, .. }, length) = (self, body.len());
        let content = format!("content-type: application/json\r\ncontent-length: {length}\r\n");
        self.exchange(format!("POST {root}{path} HTTP/1.1\r\n{headers}{content}\r\n"), body, on_written).await
    }

    /// The body of a successful GET.
    pub async fn get(&self, path: &str, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
        let head = format!("GET {}{path} HTTP/1.1\r\n{}\r\n", self.root, self.headers);
        let response = self.exchange(head, Vec::new(), || ()).await?;
        ensure!(response.status.is_success(), "{path} answered {}", response.status);
        Ok(response.body(max_bytes).await?)
    }

    async fn exchange(&self, head: String, body: Vec<u8>, on_written: impl FnOnce()) -> Result<Response, Error> {
        // One write, so that a small request is one packet.
        let mut request = body;
        request.splice(..0, head.into_bytes());
        let mut connection = self.pool.take().await.map_err(Error::Connect)?;
        let written = connection.write_all(&request).await.and(connection.flush().await);
        on_written();
        drop(request);
        // A server may refuse a large request and hang up before it is all written. Its answer says more than our error.
        match (Response::read_head(connection, Arc::clone(&self.pool)).await, written) {
            (Err(_), Err(error)) => Err(Error::Broken(error)),
            (response, _) => response,
        }
    }
}
