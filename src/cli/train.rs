use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, anyhow};

use super::{Ending, print};
use crate::{api::DEFAULT_QUANTILE, gzip, input, latency};

#[derive(clap::Args)]
pub struct Args {
    /// Files of samples: JSON lines or CSV, in the gateway's columns
    #[arg(value_name = "SAMPLES", required = true)]
    files: Vec<PathBuf>,
    /// The model file to write; gzipped if its name ends in .gz
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The quantile to estimate beside the median, from 0.5 to 0.999
    #[arg(long, value_name = "Q", default_value_t = DEFAULT_QUANTILE)]
    quantile: f64,
}

pub fn run(Args { files, output, quantile }: &Args) -> Ending {
    if !(0.5..=0.999).contains(quantile) {
        return Err(anyhow!("--quantile must be from 0.5 to 0.999, not {quantile}").into());
    }
    let mut samples = Vec::new();
    for file in files {
        if fs::canonicalize(file).is_ok_and(|file| fs::canonicalize(output).is_ok_and(|output| output == file)) {
            return Err(anyhow!("--output would overwrite the samples in {}", file.display()).into());
        }
        samples.extend(latency::read_samples(input::open(file)?).with_context(|| file.display().to_string())?);
    }
    let (model, card) =
        latency::train(samples, *quantile, files.iter().map(|file| file.display().to_string()).collect())?;

    let json = model.to_json()?.into_bytes();
    let content =
        if output.extension().is_some_and(|extension| extension == "gz") { gzip::compress(&json) } else { json };
    // Whoever is reading the old model never sees half of the new one.
    let partial = output.with_added_extension("partial");
    let written = fs::write(&partial, content).and_then(|()| fs::rename(&partial, output));
    written
        .inspect_err(|_| _ = fs::remove_file(&partial))
        .with_context(|| format!("cannot write {}", output.display()))?;
    print(card.to_yaml()?)?;
    Ok(ExitCode::SUCCESS)
}
