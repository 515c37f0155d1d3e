use std::process::ExitCode;

use super::{
    exit::{CommandResult, aborted},
    listen::listen,
};
use crate::operator::{self, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// The address of /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    #[command(flatten)]
    settings: Settings,
}

pub async fn run(args: Args) -> CommandResult {
    let listener = listen(&args.listen).await?;
    let client = kube::Client::try_default().await.map_err(aborted)?;
    operator::run(client, args.settings, listener).await.map_err(aborted)?;
    Ok(ExitCode::SUCCESS)
}
