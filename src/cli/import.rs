use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow};

use super::exit::{CommandResult, print};
use crate::{api, base::text::clip, inference_perf::import, input::read_manifests};

#[derive(clap::Args)]
pub struct Args {
    /// A configuration of inference-perf, or - for the standard input
    #[arg(value_name = "CONFIG")]
    file: PathBuf,
    /// The BenchmarkRun's name
    #[arg(long, default_value = "imported")]
    name: String,
}

pub fn run(args: &Args) -> CommandResult {
    let title = args.file.display().to_string();
    let [config] = &read_manifests(&args.file)?[..] else {
        return Err(anyhow!("{title} must have one document").into());
    };
    let (manifest, remarks) = import(config.object.clone(), &args.name).context(title)?;
    api::check_name(&manifest)?;
    let remarks: Vec<_> = remarks.iter().map(|remark| clip(remark, 300)).collect();
    remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
    let comments: String = remarks.iter().map(|remark| format!("# {remark}\n")).collect();
    print(comments + &serde_saphyr::to_string(&manifest)?)?;
    Ok(ExitCode::SUCCESS)
}
