//! The controllers. Each pass observes the cluster, decides with no client and no clock, and applies the decision.

mod background;
mod benchmark_run;
mod build;
mod conditions;
mod context;
mod decision;
mod error;
mod job;
mod latency_model;
mod launch;
mod malformed;
mod metrics;
mod output_config_map;
mod owned_objects;
mod owner;
mod pass;
mod queue;
mod retries;
mod target;
mod tuning_study;
mod unknown_fields;
mod watch;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Context as _;
use axum::{Router, body::Body, extract::State, http::header::CONTENT_TYPE, routing::get};
use futures::{future::join_all, stream};
use kube::{Client, api::ListParams};
use kube_lease_manager::LeaseManagerBuilder;
use tokio::{net::TcpListener, sync::watch::Receiver, time::timeout};
use tokio_util::sync::CancellationToken;

use build::PodSettings;
use context::Context;
pub use latency_model::pool_name;
use metrics::Metrics;
use watch::Scope;

use crate::{
    api::{BenchmarkRun, LatencyModel, TuningStudy},
    process::stop_requested,
};

const LEASE_SECONDS: u64 = 15;
const RENEW_WITH_SECONDS_LEFT: u64 = 7;
const RELEASE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Settings {
    /// A namespace to work in; repeat for several [default: all]
    #[arg(long = "namespace", value_name = "NAME")]
    namespaces: Vec<String>,
    /// A Lease in the operator's own namespace, by which replicas elect the one that works
    #[arg(long, value_name = "NAME")]
    lease: Option<String>,
    /// Runs TuningStudies, which start copies of model servers
    #[arg(long)]
    tuning: bool,
    #[command(flatten)]
    pods: PodSettings,
}

/// Runs until a signal, and answers probes and scrapes on `listener`.
pub async fn run(
    client: Client,
    Settings { namespaces, lease, tuning, pods }: Settings,
    listener: TcpListener,
) -> anyhow::Result<()> {
    let (stop, signal) = (CancellationToken::new(), stop_requested()?);
    let guard = stop.clone().drop_guard();
    tokio::spawn(async move { drop((signal.await, guard)) });

    let namespaces = BTreeSet::from_iter(namespaces);
    let mut scopes: Vec<_> = namespaces.iter().map(|name| Scope(Some(name))).collect();
    scopes.extend(scopes.is_empty().then_some(Scope(None)));
    // An operator that answers its probes can read its resources.
    for scope in &scopes {
        let (one, fault) =
            (ListParams::default().limit(1), "cannot list inferslo's resources; are the CRDs installed?");
        scope.api::<BenchmarkRun>(&client).list_metadata(&one).await.context(fault)?;
        scope.api::<LatencyModel>(&client).list_metadata(&one).await.context(fault)?;
        scope.api::<TuningStudy>(&client).list_metadata(&one).await.context(fault)?;
    }
    let context = Arc::new(Context {
        client,
        pods,
        runs_studies: tuning,
        forecasts: Default::default(),
        queue: Default::default(),
        retries: Default::default(),
        metrics: Metrics::new()?,
    });
    tokio::select! {
        served = axum::serve(listener, routes(Arc::clone(&context))) => Ok(served?),
        ended = run_while_elected(lease, &scopes, &context, &stop) => ended,
    }
}

fn routes(context: Arc<Context>) -> Router {
    let metrics = async |State(context): State<Arc<Context>>| {
        ([(CONTENT_TYPE, "text/plain; charset=utf-8")], Body::from_stream(stream::iter(context.metrics.page())))
    };
    let probes = Router::new().route("/healthz", get(async || ())).route("/readyz", get(async || ()));
    probes.route("/metrics", get(metrics)).with_state(context)
}

/// Two leaders at once would still send nothing twice, since every write carries a `resourceVersion`.
async fn run_while_elected(
    lease: Option<String>,
    scopes: &[Scope<'_>],
    context: &Arc<Context>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let Some(lease) = lease else {
        let (_sender, leading) = tokio::sync::watch::channel(true);
        return lead_while(leading, scopes, context, stop).await;
    };
    let pod = std::env::var("HOSTNAME").unwrap_or_default();
    let candidate = LeaseManagerBuilder::new(context.client.clone(), &lease)
        .with_namespace(context.client.default_namespace())
        .with_identity(format!("{pod}_{:08x}", rand::random::<u32>()))
        .with_duration(LEASE_SECONDS)
        .with_grace(RENEW_WITH_SECONDS_LEFT);
    let (leading, candidacy) = candidate.build().await.with_context(|| format!("Lease {lease}"))?.watch().await;
    lead_while(leading, scopes, context, stop).await?;
    // With nobody listening, it gives the Lease up.
    _ = timeout(RELEASE_TIMEOUT, candidacy).await;
    Ok(())
}

async fn lead_while(
    mut leading: Receiver<bool>,
    scopes: &[Scope<'_>],
    context: &Arc<Context>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    while let Some(elected) =
        stop.run_until_cancelled(leading.wait_for(|leading| *leading)).await.map(|it| it.map(drop))
    {
        elected.context("the election has ended")?;
        tracing::info!("leading");
        context.metrics.leader.set(1);
        tokio::select! {
            _ = join_all(scopes.iter().map(|scope| scope.reconcile(context, stop))) => {}
            _ = leading.wait_for(|leading| !leading) => tracing::warn!("another replica leads now"),
        }
        context.metrics.leader.set(0);
        context.retain(|_| false);
    }
    Ok(())
}
