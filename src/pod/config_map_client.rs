//! A pod's access to its ConfigMaps, which rides out an API server that is away for a while.

use std::time::Duration;

use anyhow::Context;
use futures::{Stream, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, api::PostParams, runtime::watcher::watch_object};
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep, timeout},
};

const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY_FOR: Duration = Duration::from_secs(120);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub struct ConfigMapClient(Api<ConfigMap>);

impl ConfigMapClient {
    pub fn new(client: Client) -> Self {
        Self(Api::default_namespaced(client))
    }

    pub async fn read(&self, name: &str) -> anyhow::Result<Option<ConfigMap>> {
        with_retries(name, async || Ok(self.0.get_opt(name).await?)).await
    }

    /// Applies `change` to the ConfigMap as it now is. If somebody else writes first, `change` sees what they wrote.
    pub async fn update(
        &self,
        name: &str,
        change: impl Fn(&mut ConfigMap) -> anyhow::Result<()>,
    ) -> anyhow::Result<ConfigMap> {
        let attempt = async || {
            let mut config_map = self.0.get(name).await?;
            change(&mut config_map)?;
            Ok(self.0.replace(name, &PostParams::default(), &config_map).await?)
        };
        with_retries(name, attempt).await
    }

    /// Like [`Self::update`], for a `change` that is slow enough to hold up the pod's other work.
    pub async fn update_on_blocking_thread(
        &self,
        name: &str,
        change: impl Fn(&mut ConfigMap) -> anyhow::Result<()> + Clone + Send + 'static,
    ) -> anyhow::Result<ConfigMap> {
        let attempt = async || {
            let (mut config_map, change) = (self.0.get(name).await?, change.clone());
            let changed = spawn_blocking(move || change(&mut config_map).map(|()| config_map)).await??;
            Ok(self.0.replace(name, &PostParams::default(), &changed).await?)
        };
        with_retries(name, attempt).await
    }

    /// The ConfigMap now and after each change; `None` once it is deleted.
    pub fn follow(&self, name: &str) -> impl Stream<Item = Option<ConfigMap>> + use<> {
        // A growing backoff would make workers miss an order by different times, once an API server is back.
        watch_object(self.0.clone(), name).filter_map(async |event| {
            if let Err(error) = &event {
                tracing::warn!("{error}");
                sleep(RETRY_INTERVAL).await;
            }
            event.ok()
        })
    }
}

async fn with_retries<T>(name: &str, attempt: impl AsyncFn() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let deadline = Instant::now() + RETRY_FOR;
    loop {
        match timeout(CALL_TIMEOUT, attempt()).await.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Err(error) if is_transient(&error) && Instant::now() < deadline => {
                tracing::warn!("ConfigMap {name}: {error}")
            }
            ended => return ended.with_context(|| format!("ConfigMap {name}")),
        }
        sleep(RETRY_INTERVAL).await;
    }
}

fn is_transient(error: &anyhow::Error) -> bool {
    match error.downcast_ref::<kube::Error>() {
        // A new Role takes a moment to reach every API server, so even a 403 may pass.
        Some(kube::Error::Api(status)) => matches!(status.code, 401 | 403 | 409 | 429 | 500..),
        Some(_) => true,
        None => error.is::<tokio::time::error::Elapsed>(),
    }
}
