//! A load pod: it claims its place, prepares, and runs each step that it is ordered to, once.

use std::{
    cell::Cell,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, ensure};
use futures::StreamExt;
use jiff::Timestamp;
use tokio::{
    sync::watch,
    time::{Instant, timeout},
};

use super::{
    Command, Letter, Mailbox, Names, Phase, SAMPLES_KEY, TOKENIZER_MOUNT, WorkerState, last_written, put_file,
};
use crate::{
    api::FileSource,
    gzip,
    latency::{Buckets, to_json_lines},
    load::{Record, Seat, Step},
    run::{Plan, Vocabulary, Worker},
    text::clip,
    workload::Origin,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
/// Longer than the operator waits for the other workers to start.
const ORDER_TIMEOUT: Duration = Duration::from_secs(15 * 60);
const MAX_SAMPLES: usize = 20_000;
/// Leaves room under the API's 1 MiB.
const MAX_SAMPLE_BYTES: usize = 900 << 10;

pub async fn work(mailbox: &Mailbox, names: &Names, index: usize, pod_uid: String) -> anyhow::Result<()> {
    let desk = Desk { mailbox, names, index, pod_uid };
    desk.publish(Phase::Preparing).await?;
    let (announce, commands) = watch::channel(Command::Prepare);
    let ended = tokio::select! {
        ended = desk.serve(commands) => ended,
        ended = relay_commands(mailbox, names, announce) => ended,
    };
    if let Err(error) = &ended {
        desk.publish(Phase::Failed { message: clip(&format!("{error:#}"), 600) }).await?;
    }
    ended
}

/// Returns when the run is stopped or deleted, and the load stops with it.
async fn relay_commands(mailbox: &Mailbox, names: &Names, announce: watch::Sender<Command>) -> anyhow::Result<()> {
    let mut changes = pin!(mailbox.follow(&names.orders()));
    while let Some(Some(orders)) = changes.next().await {
        match Command::get(&orders)? {
            Some(Command::Stop) | None => break,
            Some(command) => _ = announce.send_replace(command),
        }
    }
    tracing::info!("the run is over");
    Ok(())
}

struct Desk<'a> {
    mailbox: &'a Mailbox,
    names: &'a Names,
    index: usize,
    pod_uid: String,
}

impl Desk<'_> {
    async fn serve(&self, mut commands: watch::Receiver<Command>) -> anyhow::Result<()> {
        let orders = self.mailbox.read(&self.names.orders()).await?.context("the orders are gone")?;
        let plan = Plan::get(&orders)?.context("the orders have no plan")?;
        let origin = plan.spec.tokenizer.as_ref().and_then(|source| Origin::of(source, mounted));
        let vocabulary = Vocabulary::load(&plan, origin.as_ref()).await.context("spec.tokenizer")?;
        let seat = plan.seat(self.index);
        let worker = Worker::prepare(plan, vocabulary, &[seat]).await?;
        self.publish(Phase::Ready { models: worker.models().to_vec() }).await?;

        let mut samples = Buckets::new(MAX_SAMPLES);
        let mut done = Vec::new();
        loop {
            let is_new = |command: &Command| matches!(command, Command::Run(step) if !done.contains(step));
            let command =
                *timeout(ORDER_TIMEOUT, commands.wait_for(is_new)).await.context("no order came in 15 minutes")??;
            if let Command::Run(step) = command {
                done.push(step);
                self.run(&worker, seat, step, &mut samples).await?;
            }
        }
    }

    async fn run(&self, worker: &Worker, seat: Seat, step: Step, samples: &mut Buckets) -> anyhow::Result<()> {
        tracing::info!("starting {step}");
        let (start, counts) = (Instant::now(), Cell::new((0, 0)));
        let keep = |record: Record| {
            let (ended, failed) = counts.get();
            counts.set((ended + 1, failed + u64::from(record.result.is_err())));
            if let Ok(Ok(sample)) = record.result.map(|success| success.sample) {
                samples.add(sample);
            }
        };
        let progress = || {
            let (ended, failed) = counts.get();
            self.publish(Phase::Running { step, elapsed_seconds: start.elapsed().as_secs(), ended, failed })
        };
        // Each write is seen through, so that none can land after the result.
        let (finish, mut finished) = watch::channel(());
        let report = async {
            let started_at = progress().await?;
            while timeout(PROGRESS_INTERVAL, finished.changed()).await.is_err() {
                progress().await?;
            }
            anyhow::Ok(started_at)
        };
        let mut tally = Box::default();
        let load = async { worker.run(seat, step, &mut tally, keep).await.map(|()| drop(finish)) };
        let ((), started_at) = tokio::try_join!(load, report)?;

        // Samples go first: whoever sees the last result can count on them.
        let lines = capped_json_lines(samples);
        let store = |config_map: &mut _| {
            put_file(config_map, SAMPLES_KEY, lines.clone());
            Ok(())
        };
        self.mailbox.update(&self.names.samples(self.index), store).await?;
        self.publish(Phase::Finished { step, started_at, tally }).await.map(drop)
    }

    /// Returns the API server's time of the write. The first write claims the ConfigMap for this pod.
    async fn publish(&self, phase: Phase) -> anyhow::Result<Option<Timestamp>> {
        let state = WorkerState { pod_uid: self.pod_uid.clone(), phase };
        let write = |config_map: &mut _| {
            if let Some(before) = WorkerState::get(config_map)? {
                let restarted = state.phase == Phase::Preparing && before.phase != Phase::Preparing;
                ensure!(
                    before.pod_uid == self.pod_uid && !restarted,
                    "it is already claimed by pod {}",
                    before.pod_uid
                );
            }
            state.put(config_map)
        };
        Ok(last_written(&self.mailbox.update(&self.names.result(self.index), write).await?))
    }
}

fn mounted(file: &FileSource) -> Option<PathBuf> {
    let name = file.config_map.as_ref().map(|source| &source.key).or(file.pvc.as_ref().map(|claim| &claim.path))?;
    Some(Path::new(TOKENIZER_MOUNT).join(name.trim_start_matches('/')))
}

fn capped_json_lines(buckets: &mut Buckets) -> String {
    loop {
        let samples = buckets.samples();
        let lines = to_json_lines(&samples);
        if gzip::compress(lines.as_bytes()).len() <= MAX_SAMPLE_BYTES {
            return lines;
        }
        buckets.shrink_to(samples.len() * 3 / 4);
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::{
        telemetry::{Sample, Situation},
        workload::Seed,
    };

    #[test]
    fn samples_that_compress_badly_are_thinned_until_they_fit() {
        let (mut buckets, mut rng) = (Buckets::new(MAX_SAMPLES), Seed(1).rng());
        for _ in 0..MAX_SAMPLES {
            let situation = Situation {
                kv_cache_percentage: rng.random(),
                prefix_cache_score: rng.random(),
                ..Situation::default()
            };
            buckets.add(Sample {
                situation,
                actual_ttft_ms: rng.random(),
                actual_tpot_ms: rng.random(),
                timestamp: Some(Timestamp::now()),
            });
        }
        let kept = capped_json_lines(&mut buckets).lines().count();
        assert!((MAX_SAMPLES / 2..MAX_SAMPLES).contains(&kept), "{kept}");
    }
}
