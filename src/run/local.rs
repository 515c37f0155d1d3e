//! A whole run in one process.

use futures::future::try_join_all;

use super::{Journal, Next, Output, Plan, Vocabulary, Worker};
use crate::{
    api::Report,
    load::Step,
    report::{Ledger, Reason, StageTally, Verdict},
};

pub struct Ended {
    pub report: Report,
    pub journal: Option<Journal>,
}

/// Runs `plan` until it ends or `interrupt` does. Either way, every request that has ended is in the report.
pub async fn run_locally(
    plan: &Plan,
    vocabulary: Vocabulary,
    output: Option<&Output>,
    interrupt: impl Future<Output = ()>,
) -> Ended {
    let mut run = Run { plan, ledger: Ledger::default(), journal: None, tallies: Vec::new() };
    let verdict = tokio::select! {
        ended = run.all_steps(vocabulary, output) => ended.unwrap_or_else(|error| Reason::StartFailed.because(format!("{error:#}"))),
        () = interrupt => Reason::Interrupted.because("interrupted by a signal"),
    };
    let Run { mut ledger, journal, tallies, .. } = run;
    let cut_short =
        tallies.iter().any(|tally| tally.ended_and_failed().0 > 0).then_some(Step::Stage(ledger.stages.len()));
    cut_short.into_iter().for_each(|step| plan.fold(&mut ledger, step, &tallies));
    let mut report = ledger.report(plan.seed, Some(&verdict));
    report.warnings.extend(cut_short.map(|step| {
        format!("{step} was cut short, and lacks the requests that were in flight, which tend to be the slowest")
    }));
    Ended { report, journal }
}

/// What outlives an interruption.
struct Run<'a> {
    plan: &'a Plan,
    ledger: Ledger,
    journal: Option<Journal>,
    /// Each worker's tally of the step in progress.
    tallies: Vec<StageTally>,
}

impl Run<'_> {
    async fn all_steps(&mut self, vocabulary: Vocabulary, output: Option<&Output>) -> anyhow::Result<Verdict> {
        let plan = self.plan;
        let seats: Vec<_> = (0..plan.workers).map(|worker| plan.seat(worker)).collect();
        let worker = Worker::prepare(plan.clone(), vocabulary, &seats).await?;
        self.ledger = Ledger::new(worker.models().to_vec());
        self.journal =
            output.map(|output| output.journal(worker.models().to_vec(), worker.objectives.clone())).transpose()?;
        loop {
            let step = match plan.next(&self.ledger) {
                Next::Run(step) => step,
                Next::End(verdict) => return Ok(verdict),
            };
            tracing::info!("starting {step}");
            let keep = |record| {
                if let (Some(journal), Step::Stage(index)) = (&self.journal, step) {
                    journal.add(index, record);
                }
            };
            self.tallies.resize_with(seats.len(), StageTally::default);
            let parts = seats.iter().zip(&mut self.tallies).map(|(seat, tally)| worker.run(*seat, step, tally, keep));
            if let Err(error) = try_join_all(parts).await {
                return Ok(Reason::WorkerLost.because(format!("{step}: {error:#}")));
            }
            plan.fold(&mut self.ledger, step, &std::mem::take(&mut self.tallies));
        }
    }
}
