//! The commands of the pods that the operator creates.

use std::process::ExitCode;

use anyhow::anyhow;

use super::{
    exit::{CommandResult, aborted},
    listen::listen,
};
use crate::{
    pod::{self, ConfigMapClient, JobNames},
    process::stop_requested,
};

#[derive(clap::Args)]
pub struct WorkerArgs {
    /// The name of the Job, which the names of its ConfigMaps start with
    #[arg(long)]
    job: String,
    #[arg(long, env = "JOB_COMPLETION_INDEX")]
    index: usize,
    #[arg(long, env = "POD_UID")]
    pod_uid: String,
}

#[derive(clap::Args)]
pub struct TrainerArgs {
    /// The name of the Job, which the name of its ConfigMap starts with
    #[arg(long)]
    job: String,
}

#[derive(clap::Args)]
pub struct PredictorArgs {
    /// The ConfigMap that the model is published in
    #[arg(long, value_name = "NAME")]
    config_map: String,
    /// The ConfigMap to add the endpoint picker's samples to
    #[arg(long, value_name = "NAME")]
    samples: Option<String>,
    #[arg(long, value_name = "ADDR")]
    listen: String,
}

pub async fn predictor(args: PredictorArgs) -> CommandResult {
    let (stop, listener) = (stop_requested().map_err(aborted)?, listen(&args.listen).await?);
    let client = ConfigMapClient::new(kube::Client::try_default().await.map_err(aborted)?);
    pod::predict(&client, &args.config_map, args.samples.as_deref(), listener, stop).await.map_err(aborted)?;
    Ok(ExitCode::SUCCESS)
}

pub async fn worker(args: WorkerArgs) -> CommandResult {
    until_stopped(async |client| pod::work(&client, &JobNames(args.job), args.index, args.pod_uid).await).await
}

pub async fn trainer(args: TrainerArgs) -> CommandResult {
    until_stopped(async |client| pod::train(&client, &JobNames(args.job)).await).await
}

/// A pod that is signalled fails, which is how the operator hears of it.
async fn until_stopped(job: impl AsyncFnOnce(ConfigMapClient) -> anyhow::Result<()>) -> CommandResult {
    let stop = stop_requested().map_err(aborted)?;
    let client = kube::Client::try_default().await.map_err(aborted)?;
    tokio::select! {
        ended = job(ConfigMapClient::new(client)) => ended.map(|()| ExitCode::SUCCESS).map_err(aborted),
        () = stop => Err(aborted(anyhow!("stopped by a signal"))),
    }
}
