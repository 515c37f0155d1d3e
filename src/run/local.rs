//! A whole run in one process.

use std::pin::pin;

use futures::future::try_join_all;

use super::{Journal, Next, Output, Plan, Vocabulary, Worker};
use crate::{
    api::Report,
    load::Step,
    report::{Ledger, Reason, Verdict},
};

pub struct Ended {
    pub report: Report,
    pub journal: Option<Journal>,
}

/// Runs `plan` until it ends or `interrupt` does. Either way, the finished stages are in the report.
pub async fn run_locally(
    plan: &Plan,
    vocabulary: Vocabulary,
    output: Option<&Output>,
    interrupt: impl Future<Output = ()>,
) -> Ended {
    let (mut ledger, mut journal) = (Ledger::default(), None);
    let verdict = tokio::select! {
        ended = run(plan, vocabulary, output, &mut ledger, &mut journal) => {
            ended.unwrap_or_else(|error| Reason::StartFailed.because(format!("{error:#}")))
        }
        () = pin!(interrupt) => Reason::Interrupted.because("interrupted by a signal"),
    };
    Ended { report: ledger.report(plan.seed, Some(&verdict)), journal }
}

async fn run(
    plan: &Plan,
    vocabulary: Vocabulary,
    output: Option<&Output>,
    ledger: &mut Ledger,
    journal: &mut Option<Journal>,
) -> anyhow::Result<Verdict> {
    let seats: Vec<_> = (0..plan.workers).map(|worker| plan.seat(worker)).collect();
    let worker = Worker::prepare(plan.clone(), vocabulary, &seats).await?;
    *ledger = Ledger::new(worker.models().to_vec());
    *journal = output.map(|output| output.journal(worker.models().to_vec(), worker.objectives.clone())).transpose()?;
    loop {
        let step = match plan.next(ledger) {
            Next::Run(step) => step,
            Next::End(verdict) => return Ok(verdict),
        };
        tracing::info!("starting {step}");
        let keep = |record| {
            if let (Some(journal), Step::Stage(index)) = (&*journal, step) {
                journal.add(index, record);
            }
        };
        match try_join_all(seats.iter().map(|seat| worker.run(*seat, step, keep))).await {
            Ok(tallies) => plan.fold(ledger, step, &tallies),
            Err(error) => return Ok(Reason::WorkerLost.because(format!("{step}: {error:#}"))),
        }
    }
}
