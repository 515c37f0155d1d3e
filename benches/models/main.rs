//! How accurate and how cheap the latency models are, beside llm-d's. `docs/performance.md` has the method.
//!
//! Arguments pick parts by name: `accuracy`, `training`, `serving`, `paced`.

mod accuracy;
mod llmd;
mod paced;
mod samples;
mod serving;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use samples::Sample;

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let Some(data) = std::env::var_os("INFERSLO_TEST_DATA").map(|data| PathBuf::from(data).join("measured")) else {
        eprintln!("Left out: the latency models, since INFERSLO_TEST_DATA is not set");
        return Ok(());
    };
    type Part = fn(&Path) -> anyhow::Result<()>;
    let parts: [(&str, Part); 4] =
        [("accuracy", accuracy::run), ("training", training), ("serving", serving::run), ("paced", paced::run)];
    let is_chosen = |name: &str| chosen.is_empty() || chosen.iter().any(|choice| choice == name);
    parts.iter().filter(|(name, _)| is_chosen(name)).try_for_each(|(_, part)| part(&data))
}

fn training(data: &Path) -> anyhow::Result<()> {
    let measured: Vec<Sample> = samples::lodestar(data)?.concat();
    let folder = tempfile::tempdir()?;
    let train = |count: usize| {
        // A stride that shares no factor with the length reaches every row, so both sizes have the same mix.
        let rows: Vec<_> = (0..count).map(|index| measured[index * 7919 % measured.len()].clone()).collect();
        let start = Instant::now();
        samples::train(&rows, folder.path(), &["--llmd-joblib", "."])?;
        anyhow::Ok(start.elapsed().as_secs_f64())
    };
    let (few, many) = (train(10_000)?, train(100_000)?);
    let size = |name| fs::metadata(folder.path().join(name)).map_or(0, |file| file.len() >> 10);
    println!(
        "Training: {few:.1} s for 10,000 samples and {many:.1} s for 100,000, {:.1} times as long. The model has {} KiB, and llm-d's files {} KiB.",
        many / few,
        size(samples::MODEL),
        size("ttft.joblib") + size("tpot.joblib"),
    );
    Ok(())
}
