use std::{
    fs::File,
    io::{BufWriter, Seek, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use serde::Serialize;

use super::{
    exit::{CommandResult, print, print_all},
    files::{read_engine, read_model},
    limits::LimitFlags,
};
use crate::{
    engine::{self, KnownLimits, Simulated},
    input, latency,
    run::runs_in_folder,
};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("by").required(true)))]
pub struct Args {
    /// A latency model, or a directory that holds one. It predicts each row by itself
    #[arg(long, value_name = "MODEL", group = "by", conflicts_with = "LimitFlags")]
    model: Option<PathBuf>,
    /// An engine, or a directory with engine.json. It predicts the rows as one run
    #[arg(long, value_name = "ENGINE", group = "by")]
    engine: Option<PathBuf>,
    /// JSON lines or CSV, or - for the standard input. A model takes the gateway's columns. An engine takes those of
    /// `inferslo fit`, or a run's output folder
    #[arg(value_name = "ROWS")]
    rows: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

/// A request that the client would give up on has no latencies.
#[derive(Serialize)]
struct Predicted<'a> {
    arrival_s: f64,
    ttft_ms: Option<f64>,
    e2e_ms: Option<f64>,
    /// A folder has a run for each stage and endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<&'a str>,
}

pub fn run(args: &Args) -> CommandResult {
    // All rows are predicted first, so that a bad one leaves no partial output.
    match &args.model {
        Some(model) => print_all(by_model(model, &args.rows)?)?,
        None => print(by_engine(args.engine.as_ref().context("no --engine")?, &args.rows, args.limits.into())?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The lines wait on disk, so that memory does not follow their number.
fn by_model(model: &Path, rows: &Path) -> anyhow::Result<File> {
    let (model, mut lines) = (read_model(model)?, BufWriter::new(input::scratch_file()?));
    let write = |situation| Ok(lines.write_all(line(&model.predict(&situation))?.as_bytes())?);
    latency::read_situations(input::open(rows)?, write).with_context(|| rows.display().to_string())?;
    lines.rewind()?;
    Ok(lines.into_parts().0)
}

fn by_engine(file: &Path, rows: &Path, flags: KnownLimits) -> anyhow::Result<String> {
    let (engine, name, is_folder) = (read_engine(file)?, rows.display().to_string(), rows.is_dir());
    let runs = match is_folder {
        true => runs_in_folder(rows, flags)?,
        false => vec![engine::read_load(name.clone(), input::open(rows)?, flags, engine.limits).context(name)?],
    };
    engine.misfit().iter().for_each(|misfit| tracing::warn!("do not rely on {}: {misfit}", file.display()));
    let mut lines = String::new();
    for run in &runs {
        let predicted = engine.predict(run).with_context(|| run.name.clone())?;
        tracing::info!("{}: {}", run.name, engine::in_words(run, &predicted));
        engine.doubts(run, &predicted).iter().for_each(|doubt| tracing::warn!("{}: {doubt}", run.name));
        for Simulated { arrival_s, latency, .. } in predicted {
            let to_micros = |millis: f64| (millis * 1e3).ceil() / 1e3;
            lines += &line(&Predicted {
                arrival_s: if run.concurrency.is_some() { (arrival_s * 1e6).round() / 1e6 } else { arrival_s },
                ttft_ms: latency.map(|it| to_micros(it.ttft_ms)),
                e2e_ms: latency.map(|it| to_micros(it.e2e_ms)),
                run: is_folder.then_some(&run.name),
            })?;
        }
    }
    Ok(lines)
}

fn line(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}
