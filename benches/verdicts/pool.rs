//! Several simulators behind a proxy that picks one at random for each request.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use rand::seq::IndexedRandom;
use serde_json::Value;
use tokio::{net::TcpListener, runtime::Runtime};

use crate::commands::{Run, Simulator};

pub struct Pool {
    url: String,
    pub pods: Vec<Simulator>,
    _proxy: Runtime,
}

/// A simulator's flags and its share of the requests. One with no flags answers 503.
pub type Pod = (Option<String>, f64);

impl Pool {
    pub fn start(pods: &[Pod]) -> anyhow::Result<Self> {
        let (mut simulators, mut choices) = (Vec::new(), Vec::new());
        for (flags, weight) in pods {
            let simulator = flags.as_deref().map(Simulator::with_flags).transpose()?;
            choices.push((simulator.as_ref().map(|it| it.url.clone()), *weight));
            simulators.extend(simulator);
        }
        let (choices, client) = (Arc::new(choices), reqwest::Client::builder().no_proxy().build()?);
        let forward = move |method: Method, uri: Uri, body: Bytes| {
            let chosen =
                choices.choose_weighted(&mut rand::rng(), |(_, weight)| *weight).ok().and_then(|it| it.0.clone());
            let request = chosen.map(|url| client.request(method, format!("{url}{uri}")).body(body));
            async move { relay(request).await.unwrap_or(StatusCode::SERVICE_UNAVAILABLE.into_response()) }
        };
        let proxy = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = proxy.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        proxy.spawn(axum::serve(listener, Router::new().fallback(forward)).into_future());
        Ok(Self { url, pods: simulators, _proxy: proxy })
    }

    pub fn run(&self, manifest: &Value) -> anyhow::Result<Run> {
        Run::with_flags(manifest, &self.url, self.pods.iter().map(|pod| format!("--pod={}", pod.url)))
    }
}

async fn relay(request: Option<reqwest::RequestBuilder>) -> Option<Response> {
    let response = request?.send().await.ok()?;
    let status = response.status();
    let chunks = futures::stream::unfold(response, async |mut it| Some((it.chunk().await.transpose()?, it)));
    Some((status, Body::from_stream(chunks)).into_response())
}
