//! A whole run in one process.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{config::RunConfig, guard::Tripped, inputs::RunInputs, journal::Journal, output::Output, worker::Worker};
use crate::{
    api::{About, Load, Report, Stage},
    judge::{Ledger, Reason, Verdict},
    load::Measurement,
    measure::{NoRows, Record, Sample, StageTally, Step},
    plan::{self, Next},
};

/// Readers of stored reports look for these words.
pub(super) const CUT_SHORT: &str =
    "was cut short, and lacks the requests that were in flight, which tend to be the slowest";

/// How far a step has come. A warm-up's requests are not counted.
#[derive(Clone, Copy)]
pub struct Progress {
    pub step: Step,
    /// Those of its stage.
    pub duration: Option<Duration>,
    pub requests: Option<u64>,
    pub since: Instant,
    pub ended: u64,
    pub good: u64,
}

pub struct Ended {
    pub report: Report,
    pub journal: Option<Journal>,
}

/// Runs `config` until it ends or `interrupt` does. Either way, every request that has ended is in the report.
/// It fails only for a file that leaves nothing to send.
pub async fn run_locally(
    config: &RunConfig,
    inputs: RunInputs,
    output: Option<&Output>,
    progress: &Cell<Option<Progress>>,
    interrupt: impl Future<Output = ()>,
) -> anyhow::Result<Ended> {
    let mut run = LocalRun::new(Ledger::default());
    let verdict = tokio::select! {
        ended = run.all_steps(config, inputs, output, progress) => match ended {
            Err(error) if error.is::<NoRows>() => return Err(error),
            ended => ended.unwrap_or_else(|error| Reason::StartFailed.because(format!("{error:#}"))),
        },
        () = interrupt => Reason::Interrupted.because("interrupted by a signal"),
    };
    Ok(run.end(&config.spec.load, config.seed, &verdict))
}

/// What outlives an interruption.
pub(super) struct LocalRun {
    pub ledger: Ledger,
    pub journal: Option<Journal>,
    /// The step in progress, and each worker's tally of it.
    step: Step,
    tallies: Vec<StageTally>,
}

impl LocalRun {
    pub fn new(ledger: Ledger) -> Self {
        Self { ledger, journal: None, step: Step::Warmup, tallies: Vec::new() }
    }

    /// For what `worker` is ready to send.
    pub fn of(worker: &Worker) -> Self {
        let RunConfig { spec, access, .. } = &worker.config;
        let mut ledger = Ledger::new(spec, worker.models(), worker.rows(), worker.baseline.clone());
        let target = Vec::from_iter(access.endpoints.iter().map(|endpoint| &*endpoint.url)).join(", ");
        let (date, replicas) = (Some(Time(Timestamp::now())), Some(access.pods.len() as u32).filter(|pods| *pods > 0));
        ledger.about = ledger.about.map(|about| About { date, target, replicas, ..about });
        Self::new(ledger)
    }

    async fn all_steps(
        &mut self,
        config: &RunConfig,
        inputs: RunInputs,
        output: Option<&Output>,
        progress: &Cell<Option<Progress>>,
    ) -> anyhow::Result<Verdict> {
        let worker = Worker::prepare(config.clone(), inputs, &config.shards()).await?;
        *self = Self::of(&worker);
        self.journal = output.map(|output| output.begin(&config.spec)).transpose()?;
        loop {
            let step = match plan::next(&config.spec, &self.ledger) {
                Next::Run(step) => step,
                Next::End(verdict) => return Ok(verdict),
            };
            tracing::info!("starting {step}");
            if let Err(verdict) = self.send_with_progress(&worker, step, progress).await {
                return Ok(verdict);
            }
        }
    }

    pub async fn send_with_progress(
        &mut self,
        worker: &Worker,
        step: Step,
        progress: &Cell<Option<Progress>>,
    ) -> Result<(), Verdict> {
        let Stage { duration, requests, .. } = step.stage(&worker.config.spec.load);
        let duration = duration.map(|time| time.0);
        progress.set(Some(Progress { step, duration, requests, since: Instant::now(), ended: 0, good: 0 }));
        let count = |record: &Record, _| {
            let good = u64::from(record.good);
            let ended = u64::from(record.hung_up_after.is_none());
            progress.set(progress.get().map(|it| Progress { ended: it.ended + ended, good: it.good + good, ..it }));
        };
        self.send(worker, step, count).await
    }

    /// Sends all workers' parts of `step`, and enters it in the ledger. `note` sees each request as it ends.
    pub async fn send(
        &mut self,
        worker: &Worker,
        step: Step,
        note: impl Fn(&Record, Option<Sample>),
    ) -> Result<(), Verdict> {
        let shards = worker.config.shards();
        self.step = step;
        let keep = |Measurement { record, sample, .. }| {
            note(&record, sample);
            if let Some(journal) = &self.journal {
                journal.add(record, sample);
            }
        };
        self.tallies.resize_with(shards.len(), StageTally::default);
        let parts = shards.iter().zip(&mut self.tallies).map(|(shard, tally)| worker.run(*shard, step, tally, keep));
        try_join_all(parts).await.map_err(|error| {
            let reason = if error.is::<Tripped>() { Reason::AbortOn } else { Reason::WorkerLost };
            reason.because(format!("{step}: {error:#}"))
        })?;
        plan::fold(&worker.config.spec, &mut self.ledger, step, &std::mem::take(&mut self.tallies));
        Ok(())
    }

    pub fn end(self, load: &Load, seed: u64, verdict: &Verdict) -> Ended {
        let Self { mut ledger, journal, step, tallies } = self;
        let mut so_far = StageTally::merged(&tallies);
        let cut_short = Some(step).filter(|step| *step != Step::Warmup && so_far.ended_and_failed().0 > 0);
        so_far.cut_short();
        cut_short.into_iter().for_each(|step| ledger.add(load, step, &so_far));
        let mut report = ledger.report(seed, Some(verdict));
        report.warnings.extend(cut_short.map(|step| format!("{step} {CUT_SHORT}")));
        Ended { report, journal }
    }
}
