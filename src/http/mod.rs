//! HTTP/1.1 to the servers that we measure.
//!
//! A general client spends more on each token than the kernel does, in hand-overs between tasks and in buffers for
//! each connection. Here a request is one task that owns its socket, and all sockets share a buffer. Nothing is
//! retried, redirected or proxied, and nothing limits the number of connections.

mod connection;
mod download;
mod error;
mod framing;
mod headers;
mod response;
mod socket;
mod tls;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use reqwest::Url;
use tokio::io::AsyncWriteExt;

use connection::Pool;
pub use download::{DownloadError, Origin};
pub use error::Error;
pub use headers::Headers;
pub use response::{Head, Response};
pub use tls::Tls;

/// A base URL, and the idle connections to it.
#[derive(Clone)]
pub struct Server {
    pool: Arc<Pool>,
    root: String,
    omitted: String,
    headers: Headers,
}

pub struct PostHead(String);

impl PostHead {
    /// With its query.
    pub fn path(&self) -> &str {
        self.0.split(' ').nth(1).unwrap_or_default()
    }
}

impl Server {
    /// `host` is the name to ask for, in the Host header and in TLS, where that is not the one to dial.
    pub fn new(url: &str, host: Option<&str>, given: &Headers, tls: &Tls) -> anyhow::Result<Self> {
        let url: Url = url.parse().with_context(|| format!("{url} is not a URL"))?;
        let address = url.host_str().with_context(|| format!("{url} has no host"))?.trim_matches(['[', ']']);
        let mut headers = Headers::default();
        headers.set("host", host.unwrap_or(url.authority()))?;
        headers.set("user-agent", concat!("inferslo/", env!("CARGO_PKG_VERSION")))?;
        headers.set("accept", "*/*")?;
        headers.extend(given);
        let tls = (url.scheme() == "https").then(|| tls.connector(host.unwrap_or(address))).transpose()?;
        Ok(Self {
            pool: Arc::new(Pool::new(address, url.port_or_known_default().unwrap_or(80), tls)),
            root: url.path().trim_end_matches('/').to_owned(),
            omitted: String::new(),
            headers,
        })
    }

    /// With exactly this root. A page that is asked for without its final slash may answer with a redirect.
    pub fn at(self, root: &str) -> Self {
        Self { root: root.into(), ..self }
    }

    /// The same connections, for paths that are given whole.
    pub fn bare(&self) -> Self {
        self.clone().at("").omitting("")
    }

    /// Leaves `start` out of every path that has it.
    pub fn omitting(self, start: &str) -> Self {
        Self { omitted: start.into(), ..self }
    }

    fn whole(&self, path: &str) -> String {
        format!("{}{}", self.root, path.strip_prefix(&self.omitted).unwrap_or(path))
    }

    /// Looks the name up now, so that the first request does not pay for it.
    pub async fn resolve(&self) {
        // If it fails, it fails again for each request, and is reported there.
        let _ = self.pool.addresses().await;
    }

    /// A POST's head up to its length, so that many requests can share the work of writing it.
    pub fn post_head(&self, path: &str, more: &Headers) -> anyhow::Result<PostHead> {
        let mut headers = Headers::default();
        headers.set("content-type", "application/json")?;
        headers.extend(&self.headers);
        headers.extend(more);
        Ok(PostHead(format!("POST {} HTTP/1.1\r\n{headers}", self.whole(path))))
    }

    /// `on_written` is told how long connecting took, unless an idle connection was used.
    pub async fn post(
        &self,
        head: &PostHead,
        body: Vec<u8>,
        on_written: impl FnOnce(Option<Duration>),
    ) -> Result<Response, Error> {
        self.exchange(format!("{}content-length: {}\r\n\r\n", head.0, body.len()), body, on_written).await
    }

    /// The body of a successful GET.
    pub async fn get(&self, path: &str, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
        let head = format!("GET {} HTTP/1.1\r\n{}\r\n", self.whole(path), self.headers);
        let response = self.exchange(head, Vec::new(), |_| ()).await?;
        ensure!(response.status.is_success(), "{path} answered {}", response.status);
        Ok(response.body(max_bytes).await?)
    }

    async fn exchange(
        &self,
        head: String,
        body: Vec<u8>,
        on_written: impl FnOnce(Option<Duration>),
    ) -> Result<Response, Error> {
        // One write, so that a small request is one packet.
        let mut request = body;
        request.splice(..0, head.into_bytes());
        let (mut connection, connect) = self.pool.take().await.map_err(Error::Connect)?;
        let written = connection.write_all(&request).await.and(connection.flush().await);
        on_written(connect);
        drop(request);
        // A server may refuse a large request and hang up before it is all written. Its answer says more than our error.
        match (Response::read_head(connection, Arc::clone(&self.pool)).await, written) {
            // Under TLS 1.3, a refusal of our certificate comes only after we have begun to write.
            (Err(Error::Broken(error)), _) if tls::is_refusal(&error) => Err(Error::Connect(error)),
            (Err(_), Err(error)) => Err(Error::Broken(error)),
            (response, _) => response,
        }
    }
}
