//! The files that the commands of models read and write.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use crate::{
    engine::{ENGINE_FILE, EngineModel},
    input,
    latency::{self, Model},
    measure::Sample,
    run::{SAMPLES, report_in},
};

pub fn file_in(file_or_folder: &Path, name: &str) -> PathBuf {
    if file_or_folder.is_dir() { file_or_folder.join(name) } else { file_or_folder.to_owned() }
}

pub fn read_engine(file_or_folder: &Path) -> anyhow::Result<EngineModel> {
    let file = file_in(file_or_folder, ENGINE_FILE);
    EngineModel::read(input::open(&file)?).with_context(|| file.display().to_string())
}

pub fn read_model(file_or_folder: &Path) -> anyhow::Result<Model> {
    let file = latency::model_file(file_or_folder);
    Model::read(input::open(&file)?).with_context(|| file.display().to_string())
}

pub fn read_samples(files_or_folders: &[PathBuf]) -> anyhow::Result<Vec<Sample>> {
    for (folder, report) in files_or_folders.iter().filter_map(|path| Some((path.display(), report_in(path).ok()?))) {
        ensure!(report.forecast.is_none(), "{folder}: it is a forecast, and no measurement");
        if let Some(reason) = report.samples.filter(|samples| samples.taken == 0).and_then(|samples| samples.reason) {
            bail!("{folder}: its run took no samples: {reason}");
        }
    }
    let mut samples = Vec::new();
    for file in files_or_folders.iter().map(|path| file_in(path, SAMPLES)) {
        samples.extend(latency::read_samples(input::open(&file)?).with_context(|| file.display().to_string())?);
        if samples.len() > latency::MAX_SAMPLES {
            tracing::warn!(
                "there are over {} samples up to {}, so every second one is used",
                latency::MAX_SAMPLES,
                file.display()
            );
            latency::halve(&mut samples);
        }
    }
    Ok(samples)
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

/// Each input comes with a word for what it holds.
pub fn spare_inputs(output: &Path, inputs: impl IntoIterator<Item = (&'static str, PathBuf)>) -> anyhow::Result<()> {
    for (content, file) in inputs {
        ensure!(!is_same_file(&file, output), "--output would overwrite the {content} in {}", file.display());
    }
    Ok(())
}

/// Whoever is reading the old file never sees half of the new one.
pub fn replace(path: &Path, content: &[u8]) -> anyhow::Result<()> {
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
