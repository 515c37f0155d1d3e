//! A training pod: it reads the samples that its order names, and leaves a model for the operator to publish.

use anyhow::Context;
use k8s_openapi::api::core::v1::ConfigMap;

use super::{Letter, Mailbox, Names, SAMPLES_KEY, TrainingOrder, TrainingResult, letter::file};
use crate::{
    latency::{self, Buckets, read_samples},
    telemetry::Sample,
    text::clip,
};

const MAX_SAMPLES: usize = 100_000;

pub async fn train(mailbox: &Mailbox, names: &Names) -> anyhow::Result<()> {
    let orders = mailbox.read(&names.orders()).await?.context("the orders are gone")?;
    let order = TrainingOrder::get(&orders)?.context("the orders are empty")?;
    let mut buckets = Buckets::new(MAX_SAMPLES);
    let mut titles = Vec::new();
    for source in &order.sources {
        let mut found = 0;
        for name in &source.config_maps {
            // A run that has been deleted or started again since the order takes its samples with it.
            let Some(config_map) = mailbox.read(name).await? else { continue };
            match samples_in(&config_map).with_context(|| format!("ConfigMap {name}")) {
                Ok(samples) => {
                    found += samples.len();
                    samples.into_iter().for_each(|sample| buckets.add(sample));
                }
                Err(error) => return publish(mailbox, names, failed(&error)).await,
            }
        }
        titles.extend((found > 0).then(|| source.title.clone()));
    }

    let samples = buckets.samples();
    let result = match samples.len() as u64 {
        found if found < order.min_samples => TrainingResult::TooFewSamples { found },
        _ => match tokio::task::spawn_blocking(move || latency::train(samples, order.quantile, titles)).await? {
            Ok((model, card)) => TrainingResult::Trained { model: Box::new(model), card: Box::new(card) },
            Err(error) => failed(&error),
        },
    };
    publish(mailbox, names, result).await
}

fn samples_in(config_map: &ConfigMap) -> anyhow::Result<Vec<Sample>> {
    file(config_map, SAMPLES_KEY)?
        .filter(|lines| !lines.is_empty())
        .map_or(Ok(Vec::new()), |lines| read_samples(&lines[..]))
}

/// A failure that another try would not mend is a result. Any other fails the pod, and the Job tries again.
fn failed(error: &anyhow::Error) -> TrainingResult {
    TrainingResult::Failed { message: clip(&format!("{error:#}"), 600) }
}

async fn publish(mailbox: &Mailbox, names: &Names, result: TrainingResult) -> anyhow::Result<()> {
    mailbox.update(&names.result(0), |config_map| result.put(config_map)).await.map(drop)
}
