use std::{path::PathBuf, process::ExitCode};

use super::{
    exit::{CommandResult, print},
    files::{read_model, read_samples},
};

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or a directory that holds model.json.gz
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// Samples that the model was not trained on: JSON lines or CSV in the gateway's columns, or a run's output folder
    #[arg(value_name = "SAMPLES", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(args: &Args) -> CommandResult {
    let assessment = read_model(&args.model)?.assess(&read_samples(&args.files)?)?;
    print(serde_saphyr::to_string(&assessment)?)?;
    assessment.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(ExitCode::SUCCESS)
}
