use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;

use super::exit::{CommandResult, print};
use crate::{
    input,
    latency::{self, Model},
};

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or a directory where a model's ConfigMap is mounted
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// JSON lines or CSV in the gateway's columns, or - for the standard input
    #[arg(value_name = "ROWS")]
    rows: PathBuf,
}

pub fn run(args: &Args) -> CommandResult {
    let file = latency::model_file(&args.model);
    let model = Model::read(input::open(&file)?).with_context(|| file.display().to_string())?;
    // All rows are read first, so that a bad one leaves no partial output.
    let situations =
        latency::read_situations(input::open(&args.rows)?).with_context(|| args.rows.display().to_string())?;
    let mut lines = String::new();
    for situation in &situations {
        lines += &serde_json::to_string(&model.predict(situation))?;
        lines.push('\n');
    }
    print(lines)?;
    Ok(ExitCode::SUCCESS)
}
