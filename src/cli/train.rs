use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    str::FromStr,
};

use anyhow::{Context, anyhow};

use super::exit::{CommandResult, Exit, print};
use crate::{
    api::{Algorithm, DEFAULT_QUANTILE, Gate, Objective},
    base::gzip,
    input,
    latency::{self, Recipe},
    measure::Sample,
};

const FAILED_THE_GATE: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Files of samples: JSON lines or CSV, in the gateway's columns. A folder stands for its samples.jsonl
    #[arg(value_name = "SAMPLES", required = true)]
    files: Vec<PathBuf>,
    /// The model file to write; gzipped if its name ends in .gz
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// Auto, BoostedTrees, BayesianRidge or Ridge
    #[arg(long, value_name = "A", default_value = "Auto", value_parser = named::<Algorithm>)]
    algorithm: Algorithm,
    /// The quantile to estimate beside the median, from 0.5 to 0.999
    #[arg(long, value_name = "Q", default_value_t = DEFAULT_QUANTILE)]
    quantile: f64,
    /// Quantile or Median: the estimate that the gateway is served
    #[arg(long, default_value = "Quantile", value_parser = named::<Objective>)]
    objective: Objective,
    /// Give each quarter of the prefix score equal weight
    #[arg(long)]
    weight_by_prefix_bucket: bool,
    /// Write no model from fewer samples
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_samples: u64,
    /// Write no model if a quarter of the prefix score has fewer samples
    #[arg(long, value_name = "N")]
    min_samples_per_prefix_bucket: Option<u64>,
    /// Write no model whose held-out MAPE is higher
    #[arg(long, value_name = "PERCENT")]
    max_error_percent: Option<f64>,
    /// A directory for files that llm-d's own prediction server loads
    #[arg(long, value_name = "DIR")]
    llmd_joblib: Option<PathBuf>,
}

pub fn run(args: &Args) -> CommandResult {
    let Args { algorithm, objective, quantile, weight_by_prefix_bucket, .. } = *args;
    let Args { min_samples, min_samples_per_prefix_bucket, max_error_percent, .. } = *args;
    let (files, output) = (&args.files, &args.output);
    if !(0.5..=0.999).contains(&quantile) {
        return Err(anyhow!("--quantile must be from 0.5 to 0.999, not {quantile}").into());
    }
    for file in files.iter().map(|file| samples_file(file)) {
        if fs::canonicalize(&file).is_ok_and(|file| fs::canonicalize(output).is_ok_and(|output| output == file)) {
            return Err(anyhow!("--output would overwrite the samples in {}", file.display()).into());
        }
    }
    let samples = read_samples(files)?;
    let gate = Gate { min_samples, min_samples_per_prefix_bucket, max_error_percent };
    let pass = |objection: Option<String>| objection.map_or(Ok(()), |cause| Err(Exit(FAILED_THE_GATE, anyhow!(cause))));
    pass(gate.lack(&samples, args.llmd_joblib.is_some()))?;
    let algorithm = algorithm.exportable_if(args.llmd_joblib.is_some());
    let recipe = Recipe { algorithm, objective, quantile, weight_by_prefix_bucket };
    let candidate = latency::train(samples, recipe, files.iter().map(|file| file.display().to_string()).collect())?;
    pass(gate.objection(&candidate))?;

    if let Some(directory) = &args.llmd_joblib {
        let files = candidate.model.joblib_files()?;
        fs::create_dir_all(directory).with_context(|| format!("cannot write {}", directory.display()))?;
        files.iter().try_for_each(|(name, content)| replace(&directory.join(name), content))?;
    }
    let json = candidate.model.to_json()?.into_bytes();
    replace(
        output,
        &if output.extension().is_some_and(|extension| extension == "gz") { gzip::compress(&json) } else { json },
    )?;
    print(candidate.card.to_yaml()?)?;
    Ok(ExitCode::SUCCESS)
}

fn samples_file(file_or_folder: &Path) -> PathBuf {
    if file_or_folder.is_dir() { file_or_folder.join("samples.jsonl") } else { file_or_folder.to_owned() }
}

pub(super) fn read_samples(files_or_folders: &[PathBuf]) -> anyhow::Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for file in files_or_folders.iter().map(|path| samples_file(path)) {
        samples.extend(latency::read_samples(input::open(&file)?).with_context(|| file.display().to_string())?);
    }
    Ok(samples)
}

/// Whoever is reading the old file never sees half of the new one.
pub(super) fn replace(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let write = || {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // A device or a pipe is written to, and never renamed over.
        if path.exists() && !path.is_file() {
            return fs::write(path, content);
        }
        let partial = path.with_added_extension("partial");
        fs::write(&partial, content)
            .and_then(|()| fs::rename(&partial, path))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// As in a manifest, or as flags are usually spelt.
fn named<T: FromStr + strum::VariantNames>(name: &str) -> Result<T, String> {
    name.replace(['-', '_'], "").parse().map_err(|_| format!("it must be one of {}", T::VARIANTS.join(", ")))
}
