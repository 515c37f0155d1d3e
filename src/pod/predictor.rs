//! A predictor pod: it serves the model that is published, and passes on the samples that the endpoint picker posts.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::ResourceExt;
use tokio::{net::TcpListener, time::sleep};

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
            predictor.withhold(config_map.annotations().contains_key(WITHHELD_ANNOTATION));
            match file(&config_map, MODEL_FILE) {
                Ok(model) => model.into_iter().for_each(|model| predictor.offer(&model)),
                Err(error) => tracing::warn!("ConfigMap {published}: {error:#}"),
            }
        }
    };
    let flush = async || {
        let new = predictor.take_samples();
        let Some(name) = samples.filter(|_| !new.is_empty()) else { return };
        if let Err(error) = client.update(name, |config_map| store::add(config_map, &new, MAX_SAMPLES)).await {
            tracing::warn!("{error:#}");
            predictor.keep(new);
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
