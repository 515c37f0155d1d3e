use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, ensure};

use super::{
    exit::{CommandResult, print},
    files::{file_in, is_same_file, replace, spare_inputs},
    limits::LimitFlags,
};
use crate::{
    engine::{self, ENGINE_FILE, KnownLimits, Run},
    input,
    run::{RECORDS, REPORT, SAMPLES, runs_in_folder},
};

#[derive(clap::Args)]
pub struct Args {
    /// Runs of one server: output folders, or tables with a row for each request
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// The engine file to write, or a folder for engine.json
    #[arg(short, long, value_name = "ENGINE")]
    output: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
}

pub fn run(args: &Args) -> CommandResult {
    let output = file_in(&args.output, ENGINE_FILE);
    let files = args.runs.iter().flat_map(|path| [RECORDS, REPORT, SAMPLES].map(|name| file_in(path, name)));
    spare_inputs(&output, files.map(|file| ("run", file)))?;
    let engine = engine::fit(&read_all(&args.runs, args.limits.into())?)?;
    replace(&output, engine.to_json()?.as_bytes())?;
    print(&engine)?;
    engine.misfit().iter().for_each(|misfit| tracing::warn!("do not rely on {}: {misfit}", output.display()));
    Ok(ExitCode::SUCCESS)
}

fn read_all(paths: &[PathBuf], flags: KnownLimits) -> anyhow::Result<Vec<Run>> {
    let mut runs = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        // Its copy would stand in for it when it is left out, and the errors would look too good.
        ensure!(!paths[..index].iter().any(|other| is_same_file(other, path)), "{} is given twice", path.display());
        runs.extend(read(path, flags)?);
    }
    Ok(runs)
}

fn read(path: &Path, flags: KnownLimits) -> anyhow::Result<Vec<Run>> {
    if path.is_dir() {
        return runs_in_folder(path, flags);
    }
    let name = path.display().to_string();
    Ok(vec![engine::read_run(name.clone(), input::open(path)?, flags).context(name)?])
}
