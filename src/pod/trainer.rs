//! A training pod: it gathers the samples that its order names, and leaves a model for the operator to publish.

use anyhow::Context;
use futures::future::OptionFuture;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::{
    ConfigMapClient, ConfigMapValue, Drift, JobNames, Mount, SampleSource, TrainingOrder, TrainingResult,
    config_map_value::file,
    engine::{MAX_RUNS, PlannedTraffic, thin, train_with_engine},
    runs_in, store,
};
use crate::{
    base::text::clip,
    engine::Run,
    http::{DownloadError, Origin},
    latency::{self, Buckets, MODEL_FILE, Model, read_samples},
    measure::Sample,
};

const MAX_SAMPLES: usize = 100_000;
const MAX_POOLED: usize = 30_000;
/// Of each source, however many there are: the stages of a round.
const LEAST_RUNS: usize = 3;
const SERVER_ANNOTATION: &str = "inferslo.dev/server";

/// A fault that another try would not mend is a result. Any other fails the pod, and the Job tries again.
pub async fn train(client: &ConfigMapClient, names: &JobNames) -> anyhow::Result<()> {
    let orders = client.read(&names.orders()).await?.context("the orders are gone")?;
    let order = TrainingOrder::get(&orders)?.context("the orders are empty")?;
    let result = match attempt(client, names, order).await {
        Err(error) if may_pass(&error) => return Err(error),
        ended => ended.unwrap_or_else(|error| TrainingResult::Failed { message: clip(&format!("{error:#}"), 600) }),
    };
    client.update(&names.result(0), |config_map| result.put(config_map)).await.map(drop)
}

fn may_pass(error: &anyhow::Error) -> bool {
    error.is::<kube::Error>() || error.downcast_ref::<DownloadError>().is_some_and(|error| error.is_transient)
}

async fn attempt(client: &ConfigMapClient, names: &JobNames, order: TrainingOrder) -> anyhow::Result<TrainingResult> {
    let (mut measured, mut from_files, mut titles) = (pooled(client, &order).await?, Vec::new(), Vec::new());
    titles.extend((!measured.is_empty()).then(|| "the pool of earlier samples".to_owned()));
    // Runs have no times, so they count only while all the samples beside them do.
    let mut runs_since = Vec::new();
    for source in &order.sources {
        let (mut found, runs) = read(client, source).await.with_context(|| source.title.clone())?;
        let cut_off = cut_off(&order, source);
        let start = found.iter().filter_map(|sample| sample.timestamp).min();
        runs_since.push((start, thin(runs, MAX_RUNS.div_ceil(order.sources.len()).max(LEAST_RUNS))));
        found.retain(|sample| cut_off.is_none() || sample.timestamp > cut_off);
        titles.extend((!found.is_empty()).then(|| source.title.clone()));
        if source.file.is_some() { &mut from_files } else { &mut measured }.extend(found);
    }
    let mut measured = Buckets::of(measured, MAX_SAMPLES).samples();

    let published_model = published_model(client, &order).await?;
    let drift = find_drift(client, names, published_model.as_ref(), &measured).await?;
    if let Some(drift) = &drift {
        [&mut measured, &mut from_files].into_iter().for_each(|all| all.retain(|it| it.timestamp > Some(drift.since)));
    }
    if let Some(pool) = &order.pool {
        let refill = |config_map: &mut ConfigMap| {
            config_map.annotations_mut().insert(SERVER_ANNOTATION.into(), order.server.clone().unwrap_or_default());
            store::put(config_map, Buckets::of(measured.clone(), MAX_POOLED));
            Ok(())
        };
        client.update(pool, refill).await?;
    }

    // Files may have no times, and then their order is all that tells what came when.
    let samples = [from_files, measured].concat();
    let runs_until = order.discard_until.max(drift.as_ref().map(|drift| drift.since));
    let runs = runs_since.into_iter().filter(|(start, _)| *start > runs_until).flat_map(|(_, runs)| runs).collect();
    let load = |traffic| PlannedTraffic::load(traffic, order.traffic_target.clone());
    let traffic = OptionFuture::from(order.traffic.clone().map(load)).await.transpose()?;
    let judge = move || {
        if let Some(message) = order.gate.lack(&samples, order.needs_both_latencies) {
            return anyhow::Ok(TrainingResult::TooFewSamples { message });
        }
        let is_fresh =
            |sample: &&Sample| published_model.as_ref().is_some_and(|(_, newest)| sample.timestamp > Some(*newest));
        let fresh: Vec<_> = samples.iter().filter(is_fresh).copied().collect();
        let (candidate, engine) = train_with_engine(&order, (samples, titles), runs, traffic)?;
        let regression =
            || candidate.regression(&published_model.filter(|_| order.must_improve && drift.is_none())?.0, &fresh);
        Ok(match order.gate.objection(&candidate).or_else(regression) {
            Some(message) => TrainingResult::Rejected { message },
            None => TrainingResult::Trained {
                model: candidate.model.into(),
                card: candidate.card.into(),
                engine: engine.map(Box::new),
            },
        })
    };
    tokio::task::spawn_blocking(judge).await?
}

fn cut_off(order: &TrainingOrder, source: &SampleSource) -> Option<Timestamp> {
    match source {
        SampleSource { file: Some(_), .. } => order.files_since,
        SampleSource { is_picker: true, .. } => order.discard_until.max(order.server_since),
        _ => order.discard_until,
    }
}

/// A drift is stored before the pool loses the samples that show it, so that a second try still knows of it.
async fn find_drift(
    client: &ConfigMapClient,
    names: &JobNames,
    published_model: Option<&(Model, Timestamp)>,
    measured: &[Sample],
) -> anyhow::Result<Option<Drift>> {
    let found = published_model
        .and_then(|(model, newest)| Some(Drift { since: *newest, message: latency::drift(model, *newest, measured)? }));
    let note = |config_map: &mut ConfigMap| found.iter().try_for_each(|drift| drift.put(config_map));
    Drift::get(&client.update(&names.result(0), note).await?)
}

async fn pooled(client: &ConfigMapClient, order: &TrainingOrder) -> anyhow::Result<Vec<Sample>> {
    let Some(name) = &order.pool else { return Ok(Vec::new()) };
    let server = order.server.clone().unwrap_or_default();
    let pool = client.read(name).await?.filter(|pool| pool.annotations().get(SERVER_ANNOTATION) == Some(&server));
    let mut samples =
        pool.as_ref().map_or(Ok(Vec::new()), store::samples_in).with_context(|| format!("ConfigMap {name}"))?;
    samples.retain(|sample| sample.timestamp > order.discard_until);
    Ok(samples)
}

async fn read(client: &ConfigMapClient, source: &SampleSource) -> anyhow::Result<(Vec<Sample>, Vec<Run>)> {
    if let Some(file) = &source.file {
        let origin = Mount::of(file).map(|mount| Origin::File(mount.file));
        let origin = origin.or(file.url.clone().map(|url| Origin::Url { url, token: None }));
        return Ok((read_samples(origin.context("a path is only for the command line")?.open().await?)?, Vec::new()));
    }
    let (mut samples, mut runs) = (Vec::new(), Vec::new());
    for name in &source.config_maps {
        // A run that has been deleted or started again since the order takes its samples with it.
        if let Some(config_map) = client.read(name).await? {
            samples.extend(store::samples_in(&config_map).with_context(|| format!("ConfigMap {name}"))?);
            runs.extend(runs_in(&config_map)?);
        }
    }
    Ok((samples, runs))
}

/// The published model and the time of its newest sample. One that cannot be read is no reason to keep a new one back.
async fn published_model(
    client: &ConfigMapClient,
    order: &TrainingOrder,
) -> anyhow::Result<Option<(Model, Timestamp)>> {
    let Some((name, newest)) = &order.published_model else { return Ok(None) };
    let read = |config_map| Model::read(&file(&config_map, MODEL_FILE).ok()??[..]).ok();
    Ok(client.read(name).await?.and_then(read).map(|model| (model, *newest)))
}
