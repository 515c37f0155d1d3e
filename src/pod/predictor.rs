//! A predictor pod: it serves the model that is published, and passes on the samples that the endpoint picker posts.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use tokio::{net::TcpListener, task::spawn_blocking, time::sleep};

use super::{ConfigMapClient, WITHHELD_ANNOTATION, config_map_value::file, store};
use crate::{latency::MODEL_FILE, predictor::Predictor};

const FLUSH_INTERVAL: Duration = Duration::from_secs(15);
/// All replicas add to one ConfigMap, which each must therefore hold for a moment.
const MAX_SAMPLES: usize = 10_000;

pub async fn predict(
    client: &ConfigMapClient,
    published: &str,
    samples: Option<&str>,
    listener: TcpListener,
    stop: impl Future<Output = ()> + Send + 'static,
) -> anyhow::Result<()> {
    let predictor = Predictor::new(samples.is_some());
    let follow = async {
        let mut changes = pin!(client.follow(published));
        // A ConfigMap that is deleted or damaged is about to be restored, so its model stays.
        while let Some(change) = changes.next().await {
            let Some(config_map) = change else { continue };
            let (withheld, loader) = (config_map.annotations().contains_key(WITHHELD_ANNOTATION), predictor.clone());
            let load = move || file(&config_map, MODEL_FILE).map(|model| model.iter().for_each(|it| loader.offer(it)));
            if let Err(error) = spawn_blocking(load).await.unwrap_or_else(|error| Err(error.into())) {
                tracing::warn!("ConfigMap {published}: {error:#}");
            }
            // Only now, or calls would get the stale model while its successor loads.
            predictor.withhold(withheld);
        }
    };
    let flush = async || {
        let new: Arc<[_]> = predictor.take_samples().into();
        let Some(name) = samples.filter(|_| !new.is_empty()) else { return };
        let (to_add, mismatches) = (Arc::clone(&new), predictor.mismatches());
        let add = move |config_map: &mut ConfigMap| {
            mismatches.iter().for_each(|mismatches| store::note_mismatches(config_map, mismatches));
            store::add(config_map, &to_add, MAX_SAMPLES)
        };
        if let Err(error) = client.update_on_blocking_thread(name, add).await {
            tracing::warn!("{error:#}");
            predictor.keep(new.to_vec());
        }
    };
    let keep_flushing = async {
        loop {
            sleep(FLUSH_INTERVAL).await;
            flush().await;
        }
    };
    tokio::select! {
        served = predictor.clone().serve(listener, stop) => served?,
        () = follow => anyhow::bail!("the watch of ConfigMap {published} ended"),
        () = keep_flushing => {}
    }
    flush().await;
    Ok(())
}
