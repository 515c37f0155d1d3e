//! How well an engine predicts public runs of vLLM on GPUs, and how fast. `docs/performance.md` has the method.
//! With arguments, it runs only if one of them is `engine`.

mod figures;
mod speed;
mod splits;

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::ensure;

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if !chosen.is_empty() && !chosen.iter().any(|choice| choice == "engine") {
        return Ok(());
    }
    let Some(data) = std::env::var_os("INFERSLO_TEST_DATA") else {
        eprintln!("Left out: the engine, since INFERSLO_TEST_DATA is not set");
        return Ok(());
    };
    let (runs, scratch) = (Path::new(&data).join("runs"), tempfile::tempdir()?);
    splits::run(&runs, scratch.path())?;
    speed::run(&runs, scratch.path())
}

/// What a command of inferslo prints, and how long it takes.
fn inferslo(arguments: impl FnOnce(&mut Command) -> &mut Command) -> anyhow::Result<(String, Duration)> {
    let start = Instant::now();
    let output = arguments(&mut Command::new(env!("CARGO_BIN_EXE_inferslo"))).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((String::from_utf8(output.stdout)?, start.elapsed()))
}
