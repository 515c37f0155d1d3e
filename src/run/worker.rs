//! The work of a load pod, and of `inferslo run`, apart from how they are told and heard.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use futures::future::{OptionFuture, try_join_all};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use super::{
    config::RunConfig,
    guard::{ErrorGuard, QueueGuard},
    inputs::RunInputs,
    models::models_and_context,
};
use crate::{
    api::{self, Load, RowCounts, Stage},
    base::Seed,
    client::{Catalog, Client, template_tokens},
    http::Server,
    judge::BaselineFigures,
    load::{self, Destination, LagMonitor, Measurement, Sender, Sessions, StageLoad, WorkerShard},
    measure::{ModelSlo, ScheduleEndCounts, StageTally, Step},
    plan::{self, calibration::ServerLimits},
    process::make_room_for_sockets,
    telemetry::{Observer, PodWatch, TokenMeter, check_named, locate, locate_all, read_limits},
    workload::{Constraints, ContextLimit, Workload, WorkloadFile},
};

/// Room in the context for a chat template that the server would not measure for us.
const TEMPLATE_ALLOWANCE: u32 = 64;
const MAX_DRAIN: Duration = Duration::from_secs(300);
const GUESS_MARGIN: f64 = 1.5;
const CATALOG_TIMEOUT: Duration = Duration::from_secs(5);
const COUNTER_LAG: Duration = Duration::from_millis(200);
const DRAIN_POLL: Duration = Duration::from_millis(200);

pub struct Worker {
    pub(super) config: RunConfig,
    sender: Arc<Sender>,
    workload: Arc<Workload>,
    context: ContextLimit,
    /// The server's own limit, with no allowance taken off.
    context_tokens: Option<u32>,
    queues: QueueGuard,
    observer: Observer,
    meter: TokenMeter,
    /// Of the first pod.
    metrics: Option<Server>,
    pub baseline: Option<BaselineFigures>,
}

impl Worker {
    /// Gets ready to fill `shards`. It requests no completion.
    pub async fn prepare(mut config: RunConfig, inputs: RunInputs, shards: &[WorkerShard]) -> anyhow::Result<Self> {
        make_room_for_sockets();
        let RunInputs { composer, credentials, mut words, tokenizer, workload_file, baseline } = inputs;
        // Paired with its baseline, a run has the same send times and lengths, and text of its own.
        if let Some(baseline) = &baseline {
            config.seed = baseline.seed_for(&config.spec).unwrap_or(config.seed);
            config.fresh_seed.into_iter().for_each(|seed| words.shuffle(Seed(seed)));
        }
        let (spec, access) = (&config.spec, &config.access);
        let first = access.server(access.endpoints.first().context("the target has no endpoint")?, &credentials)?;
        let has_sessions = spec.workload.has_sessions();
        let has_schedule_end = spec.load.stages.iter().any(|stage| stage.steady_rate().and(stage.duration).is_some());
        let needs_context = workload_file.is_some() || has_sessions || has_schedule_end;
        let of_rows = workload_file.as_ref().map(WorkloadFile::models).unwrap_or_default();
        let (models, mut context) = models_and_context(&config, of_rows, &first, &composer, needs_context).await?;
        let (slos, context_tokens) = (ModelSlo::of_each(spec, models.len()), context.total);

        let protocol = spec.target.protocol;
        if protocol.has_roles() {
            let measured =
                OptionFuture::from(tokenizer.as_ref().map(|_| template_tokens(&first, &composer, &models[0].name)));
            match measured.await.flatten() {
                Some(tokens) => words.overhead = tokens,
                None => context = context.less(TEMPLATE_ALLOWANCE),
            }
        }
        let (seed, shares, most_requests) = (Seed(config.seed), spec.shares(), plan::most_requests(spec));
        let constraints =
            Constraints { seed, words, tokenizer: tokenizer.clone(), shares, protocol, context, most_requests };
        let workload_spec = spec.workload.clone();
        let workload = tokio::task::spawn_blocking(move || Workload::new(&workload_spec, workload_file, constraints));
        let workload = Arc::new(workload.await?.context("spec.workload")?);

        let destination = async |(index, endpoint)| {
            let server = access.server(endpoint, &credentials)?;
            server.resolve().await;
            let head = |model| composer.head(&server, model);
            let heads = models.iter().map(head).collect::<anyhow::Result<_>>()?;
            let is_ours = shards.iter().any(|shard| shard.owns_endpoint(index));
            let metrics = if is_ours { locate(access, endpoint, &spec.target, &credentials).await? } else { None };
            let watch = OptionFuture::from(metrics.map(PodWatch::start)).await;
            let in_flight = (config.workers == 1 || access.endpoints.len() > 1).then(Arc::default);
            anyhow::Ok(Destination { url: endpoint.url.as_str().into(), server, heads, watch, in_flight })
        };
        let destinations = try_join_all(access.endpoints.iter().enumerate().map(destination)).await?;
        let longest_queue = spec.load.abort_on.and_then(|abort_on| abort_on.waiting_requests);
        let are_known = !access.pods.is_empty() || access.endpoints.iter().any(|it| it.metrics_url.is_some());
        let are_known = are_known || spec.target.service.is_none() || spec.target.url.is_some();
        let pods = if are_known { locate_all(access, &spec.target, &credentials).await? } else { Vec::new() };
        check_named(&pods, &spec.target).await?;
        let queues = QueueGuard::prepare(longest_queue, &pods).await?;
        let pages: Vec<_> = pods.iter().map(|(_, page)| page.clone()).collect();
        let is_first = shards.iter().any(|shard| shard.worker == 0);
        let observer = if is_first { Observer::of(pods).await } else { Observer::default() };
        let metrics = pages.first().cloned();
        let meter = TokenMeter::start(pages).await;
        let keep_text = tokenizer.is_some() || has_sessions || workload.has_listed_turns();
        let (timeout, hang_up) = (spec.load.request_timeout.0, spec.load.hang_up);
        let client = Client { composer, credentials, timeout, keep_text, hang_up };
        let (lag_monitor, max_in_flight) = (LagMonitor::start(), spec.load.max_in_flight);
        let sender = Arc::new(Sender { client, destinations, models, slos, tokenizer, lag_monitor, max_in_flight });
        Ok(Self { config, sender, workload, context, context_tokens, queues, observer, meter, metrics, baseline })
    }

    /// What the first server says of itself. `None` unless each endpoint is one server, and this worker its only client.
    pub async fn limits(&self) -> Option<ServerLimits> {
        let RunConfig { spec, access, workers, .. } = &self.config;
        let is_shared = access.endpoints.len() == 1 && *workers > 1;
        let are_servers = access.endpoints.iter().all(|endpoint| endpoint.metrics_url.is_some());
        let (first, metrics) =
            self.sender.destinations.first().zip(self.metrics.as_ref()).filter(|_| are_servers && !is_shared)?;
        let listed = async || {
            let catalog = Catalog::fetch(&first.server, &self.sender.client.composer);
            let models = self.models();
            let context = timeout(CATALOG_TIMEOUT, catalog)
                .await
                .ok()?
                .ok()?
                .context(&Vec::from_iter(models.iter().map(|it| &**it)));
            context.total.into_iter().chain(context.input).min()
        };
        let context_tokens = if let Some(tokens) = spec.target.context_tokens { Some(tokens) } else { listed().await };
        Some(ServerLimits { context_tokens, ..read_limits(&first.server, metrics).await })
    }

    /// Sends other made-up prompts from now on, under `load`.
    pub fn turn_to(&mut self, workload: api::Workload, load: Load, seed: Seed) -> anyhow::Result<()> {
        self.workload = Arc::new(self.workload.with_prompts(&workload, seed)?);
        (self.config.spec.workload, self.config.spec.load) = (workload, load);
        Ok(())
    }

    pub fn models(&self) -> Vec<String> {
        self.sender.models.iter().map(|model| model.name.clone()).collect()
    }

    pub fn rows(&self) -> Option<RowCounts> {
        self.workload.rows().cloned()
    }

    /// Sends `shard`'s part of `step`, and adds it to `tally`. Dropping the future stops the load at once, and so
    /// does `abortOn`, with the error [`super::Tripped`].
    #[tracing::instrument(name = "stage", level = "debug", skip_all, fields(%step, worker = shard.worker))]
    pub async fn run(
        &self,
        shard: WorkerShard,
        step: Step,
        tally: &mut StageTally,
        mut on_end: impl FnMut(Measurement),
    ) -> anyhow::Result<()> {
        let (spec, slos) = (&self.config.spec, &self.sender.slos);
        let stage_load = StageLoad::of(&spec.load, step, Seed(self.config.seed), self.workload.arrival_times());
        let stage_load = stage_load.with_context(|| format!("there is no {step}"))?;
        let stage = step.stage(&spec.load);
        let duration = stage.duration.map(|duration| duration.0);
        let recorded = self.workload.arrival_times().and(self.workload.rows()).map(|rows| rows.used);
        *tally = StageTally::new(slos.len(), &Stage { requests: stage.requests.or(recorded), ..stage.clone() });
        tally.schedule_end =
            stage.steady_rate().and(duration).map(|at| ScheduleEndCounts::new(at, slos, self.context_tokens));
        let mut errors = ErrorGuard::new(spec.load.abort_on.and_then(|abort_on| abort_on.error_percent));
        let (trip, mut trips) = mpsc::channel(1);
        let count = |measurement: Measurement| {
            errors.note(&measurement.record).into_iter().for_each(|tripped| _ = trip.try_send(tripped));
            tally.add(measurement.model, &measurement.record);
            if step != Step::Warmup {
                on_end(measurement);
            }
        };
        let requests = self.workload.stream(stage_load.seed, step.repeat(&spec.load).index);
        let sessions = Sessions::of(&spec.workload, self.context);
        let sessions =
            if self.workload.has_listed_turns() { sessions.keeping_rows_of(requests.clone()) } else { sessions };
        let load = load::run_stage(Arc::clone(&self.sender), requests, sessions, shard, stage_load, count);
        let counted_before = self.meter.latest();
        let nobody = Observer::default();
        let observer = if shard.worker == 0 { &self.observer } else { &nobody };
        let observed = tokio::select! {
            biased;
            Some(tripped) = trips.recv() => Err(tripped)?,
            tripped = self.queues.tripped() => Err(tripped)?,
            (ended, observed) = observer.during(duration, load) => ended.map(|()| observed)?,
        };
        tally.observed = observed;
        let (ended, failed) = tally.ended_and_failed();
        tracing::debug!(ended, failed, "every reply is in");
        // The last replies of a stage can trip it too, and that spares the server the next stage.
        trips.try_recv().map_or(Ok(()), Err)?;
        if shard.workers > 1 {
            // This worker's replies are too few to show a counter that trails those of all.
            sleep(COUNTER_LAG).await;
        }
        tally.counters = self.meter.since(counted_before, tally.replied_tokens()).await;
        let is_last = matches!(step, Step::Stage(index) if index + 1 >= plan::fixed_stages(spec));
        if let Some(backlog) = tally.backlog(spec.load.request_timeout.0).filter(|_| !is_last) {
            tracing::debug!(?backlog, "waiting for the server to drain");
            tally.left_busy = !self.drain(shard, backlog).await;
        }
        Ok(())
    }

    /// A server may go on with abandoned requests, and they would slow the next stage down. Where its gauges do not
    /// say when it is through, `backlog` is a guess at that. False if it is known to be busy still.
    async fn drain(&self, shard: WorkerShard, backlog: Duration) -> bool {
        let start = Instant::now();
        loop {
            sleep(DRAIN_POLL).await;
            let own = self.sender.destinations.iter().enumerate().filter(|(index, _)| shard.owns_endpoint(*index));
            let busy: Vec<_> = own.map(|(_, pod)| pod.watch.as_ref()?.is_busy()).collect();
            let (is_busy, waited) = (busy.contains(&Some(true)), start.elapsed());
            let may_be_busy = busy.contains(&None) && waited.div_f64(GUESS_MARGIN) < backlog;
            if !(is_busy || may_be_busy) || waited >= MAX_DRAIN {
                return !is_busy;
            }
        }
    }
}
