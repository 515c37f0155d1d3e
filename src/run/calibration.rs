//! A whole calibration in one process. Its rounds' stages follow each other as those of one run.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use anyhow::Context;
use tokio::time::timeout;

use super::{
    config::RunConfig,
    guard::LAST_FAILURE,
    inputs::RunInputs,
    local::{Ended, LocalRun},
    output::Output,
    recording::Recording,
    worker::Worker,
};
use crate::{
    api::{AbortOn, Calibration, Load, Report},
    base::Seed,
    engine::Run,
    judge::{Reason, Verdict},
    latency::Buckets,
    measure::{DropReason, Record, Sample, Step},
    plan::calibration::{Round, RoundLoad, ServerLimits, next_round},
};

const MAX_SAMPLES: usize = 100_000;
/// Replies that come later than the budget and this part of it are not waited for.
const GRACE_PART: f64 = 0.1;
const LEAST_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct RoundProgress {
    /// The start of the first round.
    pub since: Instant,
    pub round: usize,
    pub purpose: &'static str,
    pub ended: u64,
}

/// A server that is ready to be calibrated, and what it has shown so far.
pub struct Calibrator {
    worker: Worker,
    run: LocalRun,
    recording: RefCell<Recording>,
    samples: RefCell<Buckets>,
    /// Only of finished stages. One that is cut short lacks the requests in flight, which were part of its load.
    runs: Vec<Run>,
    /// The stages of all rounds.
    load: Load,
    seed: u64,
}

pub struct Calibrated {
    pub ended: Ended,
    pub samples: Vec<Sample>,
    pub runs: Vec<Run>,
}

impl Calibrator {
    /// `config` is that of any round. The limits that are `given` come before the server's own.
    pub async fn prepare(config: RunConfig, inputs: RunInputs, given: ServerLimits) -> anyhow::Result<Self> {
        let worker = Worker::prepare(config.clone(), inputs, &config.shards()).await?;
        let limits = given.or(worker.limits().await.unwrap_or_default());
        Ok(Self {
            run: LocalRun::of(&worker),
            worker,
            recording: RefCell::new(Recording::new(limits)),
            samples: RefCell::new(Buckets::new(MAX_SAMPLES)),
            runs: Vec::new(),
            load: Load::default(),
            seed: config.seed,
        })
    }

    pub fn limits(&self) -> ServerLimits {
        self.recording.borrow().limits
    }

    /// Goes on until the plan ends or `interrupt` does. Either way, every request that has ended is kept.
    pub async fn calibrate(
        mut self,
        calibration: &Calibration,
        output: &Output,
        progress: &Cell<Option<RoundProgress>>,
        interrupt: impl Future<Output = ()>,
    ) -> anyhow::Result<Calibrated> {
        self.run.journal = Some(output.begin(&self.worker.config.spec)?);
        let budget = calibration.budget.0;
        let deadline = budget.saturating_add(budget.mul_f64(GRACE_PART).max(LEAST_GRACE));
        let verdict = tokio::select! {
            ended = timeout(deadline, self.all_rounds(calibration, progress)) => match ended {
                Ok(Ok(rounds)) => Reason::Measured.because(format!("a calibration of {rounds} rounds")),
                Ok(Err(verdict)) => verdict,
                Err(_) => Reason::Measured.because("a calibration whose last replies outlasted its budget"),
            },
            () = interrupt => Reason::Interrupted.because("interrupted by a signal"),
        };
        let limits = self.limits().engine;
        let mut ended = self.run.end(&self.load, self.seed, &verdict);
        // No one workload describes it, so it is no baseline for a run.
        ended.report.basis = None;
        for about in ended.report.about.iter_mut() {
            (about.workload, about.load) =
                ("made-up prompts of many lengths".into(), "the rounds of a calibration".into());
        }
        ended.report.server_limits = Some(limits.into());
        let are_trusted = ended.report.samples.iter().any(|counts| counts.taken > 0);
        let samples = if are_trusted { self.samples.into_inner().samples() } else { Vec::new() };
        Ok(Calibrated { ended, samples, runs: self.runs })
    }

    async fn all_rounds(
        &mut self,
        calibration: &Calibration,
        progress: &Cell<Option<RoundProgress>>,
    ) -> Result<usize, Verdict> {
        let (since, mut done) = (Instant::now(), Vec::new());
        while let Some(RoundLoad { purpose, workload, load }) = next_round(calibration, 1, self.limits(), &done) {
            let (start, round, first) = (Instant::now(), done.len() + 1, self.load.stages.len());
            tracing::info!("round {round}, at {} s of {}: {purpose}", since.elapsed().as_secs(), calibration.budget);
            progress.set(Some(RoundProgress { since, round, purpose, ended: progress.get().map_or(0, |it| it.ended) }));
            self.load = Load { stages: [&self.load.stages[..], &load.stages].concat(), ..load };
            // Refusals come at once, so a wrong name or key would flood the server for a whole round.
            self.load.abort_on = (round == 1).then_some(AbortOn { error_percent: Some(100.0), waiting_requests: None });
            let turned = self.worker.turn_to(workload, self.load.clone(), Seed(self.seed).nth(round as u64));
            turned
                .context("the round cannot be sent")
                .map_err(|error| Reason::StartFailed.because(format!("{error:#}")))?;

            let warm_up = self.load.warmup.map(|_| Step::Warmup);
            for step in warm_up.into_iter().chain((first..self.load.stages.len()).map(Step::Stage)) {
                let note = |record: &Record, sample: Option<Sample>| {
                    progress.set(progress.get().map(|it| RoundProgress { ended: it.ended + 1, ..it }));
                    self.recording.borrow_mut().add(record, sample);
                    sample.into_iter().for_each(|sample| self.samples.borrow_mut().add(sample));
                };
                self.run.send(&self.worker, step, note).await.map_err(as_refusal)?;
                self.runs = self.recording.borrow().runs("calibration", &self.load);
            }
            let report = self.run.ledger.report(self.seed, None);
            if let Some(verdict) = reason_to_stop(&report) {
                self.runs.clear();
                return Err(verdict);
            }
            done.push(Round { duration: start.elapsed(), stages: report.stages[first..].to_vec() });
        }
        Ok(done.len())
    }
}

/// There is no manifest, so the message names none of its fields.
fn as_refusal(verdict: Verdict) -> Verdict {
    match verdict.message.split_once(LAST_FAILURE).filter(|_| verdict.reason == Reason::AbortOn) {
        Some((_, failure)) => {
            Reason::NothingSucceeded.because(format!("no request succeeded, and the last failed as {failure}"))
        }
        None => verdict,
    }
}

/// Why the rounds so far say nothing of the server, if they do not.
fn reason_to_stop(report: &Report) -> Option<Verdict> {
    let counts = report.samples.as_ref()?;
    if counts.taken + counts.dropped == 0 {
        let example = report.failure_examples.values().flatten().next().map_or("", String::as_str);
        return Some(Reason::NothingSucceeded.because(format!("no request succeeded: {example}")));
    }
    let foreign = DropReason::ForeignLoad.to_string();
    (counts.dropped > counts.taken && counts.reason.as_ref() == Some(&foreign))
        .then(|| Reason::TargetUnusable.because(format!("{foreign}, and a calibration needs it to itself")))
}
