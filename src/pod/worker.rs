//! A load pod: it claims its place, prepares, and runs each step that it is ordered to, once.

use std::{
    cell::{Cell, OnceCell},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, ensure};
use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::{
    Command, ConfigMapClient, ConfigMapValue, JobNames, Phase, Runs, UploadRequest, WorkerState,
    checkpoints::Checkpoints, last_written, mounts, store,
};
use crate::{
    api::{Load, Span},
    base::text::clip,
    latency::Buckets,
    load::{Measurement, WorkerShard},
    measure::{StageTally, Step},
    run::{Journal, Output, Recording, RunConfig, RunInputs, Tripped, Worker},
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(3);
/// A worker that is sending has written within this time.
const PROGRESS_DEADLINE: Duration = Duration::from_secs(10);
const MAX_SAMPLES: usize = 20_000;

#[derive(Debug, thiserror::Error)]
#[error("no order came from the operator in {0}")]
struct OrdersTimedOut(Span);

pub async fn work(client: &ConfigMapClient, names: &JobNames, index: usize, pod_uid: String) -> anyhow::Result<()> {
    let mut pod = WorkerPod { client, names, index, pod_uid, journal: OnceCell::new() };
    pod.publish(Phase::Preparing).await?;
    let ended = pod.work().await;
    // An operator that comes back has yet to read the last result.
    if let Err(error) = &ended
        && !error.is::<OrdersTimedOut>()
    {
        pod.publish(Phase::Failed { message: brief(error) }).await?;
    }
    ended
}

/// Returns when the run is stopped or deleted, and the load stops with it.
async fn relay_commands(
    client: &ConfigMapClient,
    names: &JobNames,
    announce: watch::Sender<Command>,
) -> anyhow::Result<Option<UploadRequest>> {
    let mut changes = pin!(client.follow(&names.orders()));
    while let Some(Some(orders)) = changes.next().await {
        match Command::get(&orders)? {
            Some(Command::Stop) | None => return UploadRequest::get(&orders),
            Some(command) => _ = announce.send_replace(command),
        }
    }
    Ok(None)
}

fn brief(error: &anyhow::Error) -> String {
    clip(&format!("{error:#}"), 600)
}

/// A worker's last write, by the API server's clock.
#[derive(Clone, Copy)]
struct Sign {
    at: Timestamp,
    is_sending: bool,
}

impl Sign {
    fn of(result: &ConfigMap) -> Option<Self> {
        let phase = WorkerState::get(result).ok()??.phase;
        Some(Self { at: last_written(result)?, is_sending: matches!(phase, Phase::Running { .. }) })
    }
}

/// For how long after the worker at `index` another is known to have been at work.
fn overtime(signs: &[Option<Sign>], index: usize) -> Duration {
    let Some(Some(own)) = signs.get(index) else { return Duration::ZERO };
    let of_other = |other: &Sign| {
        let later = Duration::try_from(other.at.duration_since(own.at)).unwrap_or_default();
        later + if other.is_sending { PROGRESS_DEADLINE } else { Duration::ZERO }
    };
    signs.iter().flatten().map(of_other).max().unwrap_or_default()
}

/// What the stages so far have given for models to learn from.
struct Kept {
    samples: Buckets,
    recording: Option<Recording>,
    load: Load,
}

struct WorkerPod<'a> {
    client: &'a ConfigMapClient,
    names: &'a JobNames,
    index: usize,
    pod_uid: String,
    /// Kept only for a bucket.
    journal: OnceCell<Journal>,
}

impl WorkerPod<'_> {
    async fn work(&mut self) -> anyhow::Result<()> {
        let orders = self.client.read(&self.names.orders()).await?.context("the orders are gone")?;
        let config = RunConfig::get(&orders)?.context("the orders have no plan")?;
        let bucket = config.spec.output.clone().and_then(|output| output.bucket);
        let output = bucket.as_ref().map(|_| Output::create(&std::env::temp_dir().join("output"))).transpose()?;
        let folder = bucket.clone().zip(config.folder.clone());
        let mut checkpoints = folder.map(|(bucket, folder)| Checkpoints::new(bucket, folder, self.index));
        let (announce, commands) = watch::channel(Command::Prepare);
        let upload_request = tokio::select! {
            ended = self.serve(config, output.as_ref(), checkpoints.as_mut(), commands) => ended.map(|()| None)?,
            ended = relay_commands(self.client, self.names, announce) => ended?,
        };
        tracing::info!("the run is over");
        if let (Some(bucket), Some(output), Some(UploadRequest { folder, mut report })) =
            (bucket, output, upload_request)
        {
            let written = output.finish(&mut report, |_| None, self.journal.take());
            let uploaded = bucket.upload(&folder, &output.files(Some(self.index))).await;
            if let Some(checkpoints) = checkpoints.filter(|_| uploaded.is_ok()) {
                checkpoints.remove().await;
            }
            self.publish(Phase::Uploaded { error: written.and(uploaded).err().as_ref().map(brief) }).await?;
        }
        Ok(())
    }

    async fn serve(
        &self,
        config: RunConfig,
        output: Option<&Output>,
        mut checkpoints: Option<&mut Checkpoints>,
        mut commands: watch::Receiver<Command>,
    ) -> anyhow::Result<()> {
        let inputs = RunInputs::load(&config.spec, &mounts::sources(&config.spec)).await?;
        let (shard, timeouts) = (config.shard(self.index), config.spec.timeouts.unwrap_or_default());
        let (workers, load) = (config.workers, config.spec.load.clone());
        if let Some(output) = output {
            _ = self.journal.set(output.begin(&config.spec)?);
        }
        let worker = Worker::prepare(config, inputs, &[shard]).await?;
        let recording = worker.limits().await.map(Recording::new);
        self.publish(Phase::Ready {
            models: worker.models(),
            rows: worker.rows(),
            baseline: worker.baseline.clone().map(Box::new),
        })
        .await?;

        let mut kept = Kept { samples: Buckets::new(MAX_SAMPLES), recording, load };
        let mut done = Vec::new();
        loop {
            let is_new = |command: &Command| matches!(command, Command::Run(step) if !done.contains(step));
            // The first order waits for the other workers to start.
            let wait = timeouts.orders().0 + if done.is_empty() { timeouts.start().0 } else { Duration::ZERO };
            let ordered = tokio::select! {
                biased;
                ordered = commands.wait_for(is_new) => *ordered?,
                () = self.wait_after_the_others(wait, workers) => return Err(OrdersTimedOut(Span(wait)).into()),
            };
            let Command::Run(step) = ordered else { continue };
            done.push(step);
            match self.run(&worker, shard, step, &mut kept).await {
                // It stays for the order to stop, which may bring an upload.
                Err(error) if error.is::<Tripped>() => {
                    _ = self.publish(Phase::Tripped { message: brief(&error) }).await?
                }
                ended => {
                    let finished = ended?;
                    // Whoever sees the result can count on the records.
                    if let (Some(checkpoints), Some(output), Some(journal)) =
                        (&mut checkpoints, output, self.journal.get())
                    {
                        checkpoints.keep(step, output, journal).await;
                    }
                    self.publish(finished).await?;
                }
            }
        }
    }

    /// Returns once no worker has been heard from for `wait`. The next order is due only when the last one has finished.
    async fn wait_after_the_others(&self, wait: Duration, workers: usize) {
        let (idle_since, mut total) = (Instant::now(), wait);
        while let Some(left) = total.checked_sub(idle_since.elapsed()) {
            sleep(left).await;
            match self.last_signs(workers).await {
                Ok(signs) => total = wait.saturating_add(overtime(&signs, self.index)),
                Err(error) => return tracing::warn!("{error:#}"),
            }
        }
    }

    async fn last_signs(&self, workers: usize) -> anyhow::Result<Vec<Option<Sign>>> {
        let mut signs = Vec::new();
        for index in 0..workers {
            signs.push(self.client.read(&self.names.result(index)).await?.as_ref().and_then(Sign::of));
        }
        Ok(signs)
    }

    async fn run(
        &self,
        worker: &Worker,
        shard: WorkerShard,
        step: Step,
        Kept { samples, recording, load }: &mut Kept,
    ) -> anyhow::Result<Phase> {
        tracing::info!("starting {step}");
        let (start, counts) = (Instant::now(), Cell::new((0, 0)));
        let keep = |Measurement { record, sample, .. }| {
            let (ended, failed) = counts.get();
            counts.set((ended + 1, failed + u64::from(record.failure.is_some())));
            if let Some(sample) = sample {
                samples.add(sample);
            }
            if let Some(recording) = recording {
                recording.add(&record, sample);
            }
            if let Some(journal) = self.journal.get() {
                journal.add(record, sample);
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
        let mut tally = Box::<StageTally>::default();
        let sending = async { worker.run(shard, step, &mut tally, keep).await.map(|()| drop(finish)) };
        let ((), started_at) = tokio::try_join!(sending, report)?;

        tally.fit();

        // Samples go first: whoever sees the last result can count on them.
        let runs = recording.as_ref().map(|it| Runs::new(it.limits, it.runs(&self.names.0, load)));
        let store = |config_map: &mut _| {
            runs.iter().try_for_each(|runs| runs.put(config_map))?;
            store::put(config_map, samples.clone());
            Ok(())
        };
        self.client.update(&self.names.samples(self.index), store).await?;
        Ok(Phase::Finished { step, started_at, tally })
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
        Ok(last_written(&self.client.update(&self.names.result(self.index), write).await?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_for_an_order_counts_from_the_last_sign_of_any_worker() {
        let sign = |second, is_sending| Some(Sign { at: Timestamp::from_second(second).unwrap(), is_sending });
        for (others, seconds) in [
            (vec![], 0),
            (vec![sign(40, false), None], 0),
            (vec![sign(160, false), sign(7300, false)], 7200),
            (vec![sign(160, false), sign(1000, true)], 910),
        ] {
            let signs = [vec![sign(100, false)], others].concat();
            assert_eq!(overtime(&signs, 0), Duration::from_secs(seconds));
        }
    }
}
