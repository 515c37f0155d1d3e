//! The controllers. Each pass observes the cluster, decides with no client and no clock, and applies the decision.

mod benchmark_run;
mod conditions;
mod family;
mod job;
mod latency_model;
mod pass;
mod target;
mod template;

use std::{sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, routing::get};
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::{batch::v1::Job, core::v1::ConfigMap};
use kube::{
    Api, Client, ResourceExt,
    core::PartialObjectMeta,
    runtime::{Controller, controller, events::Recorder, reflector::ObjectRef, watcher},
};
use tokio::net::TcpListener;

use pass::{Context, Reconciled};
pub use template::PodSettings;

use crate::{
    api::{BenchmarkRun, LatencyModel},
    process::stop_requested,
};

/// Runs until a signal, and answers probes on `listener`.
pub async fn run(client: Client, pods: PodSettings, listener: TcpListener) -> anyhow::Result<()> {
    let runs = controller::<BenchmarkRun>(&client)?;
    let models = controller::<LatencyModel>(&client)?;
    let (run_cache, model_cache) = (runs.store(), models.store());

    let known_models = model_cache.clone();
    let models_fed_by = move |run: BenchmarkRun| {
        let fed = known_models.state().into_iter().filter(|model| latency_model::may_learn_from(model, &run));
        fed.map(|model| ObjectRef::from_obj(&*model)).collect::<Vec<_>>()
    };
    let models = models.watches(Api::all(client.clone()), watcher::Config::default(), models_fed_by);

    let ready = move || {
        let synced = run_cache.wait_until_ready().now_or_never().and(model_cache.wait_until_ready().now_or_never());
        std::future::ready(if synced.is_some() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE })
    };
    let probes = Router::new().route("/healthz", get(async || ())).route("/readyz", get(ready));

    let context = Arc::new(Context { recorder: Recorder::new(client.clone(), "inferslo".into()), client, pods });
    tokio::select! {
        served = axum::serve(listener, probes) => served?,
        _ = futures::future::join(drive(runs, Arc::clone(&context)), drive(models, context)) => {}
    }
    Ok(())
}

fn controller<K: Reconciled>(client: &Client) -> std::io::Result<Controller<K>> {
    // Children only wake their owner, who then reads them live, so their metadata is all that is watched.
    let children = watcher::Config::default().labels(&family::selector_of_all());
    Ok(Controller::new(Api::all(client.clone()), watcher::Config::default())
        .owns(Api::<PartialObjectMeta<ConfigMap>>::all(client.clone()), children.clone())
        .owns(Api::<PartialObjectMeta<Job>>::all(client.clone()), children)
        .with_config(controller::Config::default().concurrency(8).debounce(Duration::from_millis(20)))
        .graceful_shutdown_on(stop_requested()?))
}

async fn drive<K: Reconciled>(controller: Controller<K>, context: Arc<Context>) {
    let retry = |object: Arc<K>, error: &pass::Error, _| {
        let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
        tracing::warn!("{} {namespace}/{name}: {error}", K::kind(&()));
        controller::Action::requeue(pass::RETRY_INTERVAL)
    };
    let log = async |result| {
        if let Err(controller::Error::QueueError(error)) = result {
            tracing::warn!("watching {}: {error}", K::plural(&()));
        }
    };
    controller.run(pass::reconcile, retry, context).for_each(log).await;
}
