use std::process::ExitCode;

use super::{Ending, aborted, listen::listen};
use crate::operator::{self, PodSettings};

#[derive(clap::Args)]
pub struct Args {
    /// The address of /healthz and /readyz
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    pods: PodSettings,
}

pub async fn run(args: Args) -> Ending {
    let listener = listen(&args.listen).await?;
    let client = kube::Client::try_default().await.map_err(aborted)?;
    operator::run(client, args.pods, listener).await.map_err(aborted)?;
    Ok(ExitCode::SUCCESS)
}
