use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use serde_json::Value;

use super::exit::{CommandResult, aborted, print};
use crate::{
    advisor::{Candidate, Confidence, Ensemble, Example, Features, choose},
    api::{DEFAULT_MARGIN, DEFAULT_REGULARIZATION, DEFAULT_Z},
    input,
};

const MAX_MODEL_MEBIBYTES: u64 = 16;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Args {
    /// Earlier trials, as JSON lines; repeat for several files
    #[arg(long, value_name = "FILE", required_unless_present = "model")]
    history: Vec<PathBuf>,
    /// A saved ensemble, in place of fitting one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["history", "regularization", "save"])]
    model: Option<PathBuf>,
    /// The changes to choose from, as JSON lines
    #[arg(long, value_name = "FILE")]
    candidates: PathBuf,
    /// Leaves the server's telemetry out of the features
    #[arg(long)]
    no_telemetry: bool,
    /// The ridge penalty
    #[arg(long, value_name = "R", default_value_t = DEFAULT_REGULARIZATION)]
    regularization: f64,
    /// How many standard deviations the bounds lie from the mean
    #[arg(long, default_value_t = DEFAULT_Z)]
    z: f64,
    /// The least lead for a confident choice, as a fraction of the requests offered
    #[arg(long, default_value_t = DEFAULT_MARGIN)]
    margin: f64,
    /// Saves the fitted ensemble
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

pub fn run(args: &Args) -> CommandResult {
    let history = args.history.iter().map(|file| read(file, Example::parse)).collect::<Result<Vec<_>, _>>()?.concat();
    let candidates = read(&args.candidates, Candidate::parse)?;
    let shared = Features::shared_by(history.iter().map(|example| &example.change).chain(&candidates));
    let features = if args.no_telemetry { Features::default() } else { shared };
    let ensemble = match &args.model {
        Some(file) => load(file).with_context(|| file.display().to_string())?,
        None => Ensemble::fit(&history, &features, args.regularization)?,
    };
    let choice = choose(&ensemble, &candidates, &features, Confidence { z: args.z, margin: args.margin })?;
    if let Some(file) = &args.save {
        let saved = fs::write(file, serde_json::to_vec(&ensemble)?);
        saved.with_context(|| format!("cannot write {}", file.display())).map_err(aborted)?;
    }
    print(serde_json::to_string_pretty(&choice)? + "\n")?;
    Ok(ExitCode::SUCCESS)
}

fn read<T>(file: &Path, parse: fn(&Value) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    input::read_nested(input::open(file)?, parse).with_context(|| file.display().to_string())
}

fn load(file: &Path) -> anyhow::Result<Ensemble> {
    Ensemble::read(&input::whole_text(input::open(file)?, MAX_MODEL_MEBIBYTES)?)
}
