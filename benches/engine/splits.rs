//! Fits some runs of a server and predicts the others, beside interpolation between the same runs.

use std::{
    fs,
    iter::zip,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::Deserialize;

use crate::{
    figures::{Figures, Timing, errors, figures, medians},
    inferslo,
};

#[derive(Deserialize)]
struct Split {
    name: String,
    folder: PathBuf,
    fit: Vec<PathBuf>,
    predict: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Row {
    output_tokens: f64,
    concurrency: Option<f64>,
}

struct Measured {
    file: PathBuf,
    output_tokens: Vec<f64>,
    /// Its concurrency, or else its rate.
    load: f64,
    figures: Figures,
}

pub fn run(runs: &Path, scratch: &Path) -> anyhow::Result<()> {
    println!("Median error in % of the engine, and in brackets of interpolation:\n");
    println!("| Split | Runs | TTFT p50 | TTFT p90 | TPOT p50 | TPOT p90 | Throughput | Fit, s |");
    let (engine, mut by_engine, mut by_interpolation) = (scratch.join("engine.json"), Vec::new(), Vec::new());
    for line in fs::read_to_string(runs.join("splits.jsonl"))?.lines() {
        let split: Split = serde_json::from_str(line)?;
        let read_all = |names: &[PathBuf]| {
            names.iter().map(|name| read(runs.join(&split.folder).join(name))).collect::<anyhow::Result<Vec<_>>>()
        };
        let (mut fitted, others) = (read_all(&split.fit)?, read_all(&split.predict)?);
        let (_, took) = inferslo(|it| it.arg("fit").args(fitted.iter().map(|run| &run.file)).arg("-o").arg(&engine))?;
        let predicted = others.iter().map(|run| Ok(errors(predict(&engine, run, scratch)?, run.figures)));
        let ours = medians(&predicted.collect::<anyhow::Result<Vec<_>>>()?);

        fitted.sort_by(|one, other| one.load.total_cmp(&other.load));
        let [nearest, linear] = [nearest, linear].map(|guess| {
            medians(&Vec::from_iter(others.iter().map(|run| errors(guess(&fitted, run.load), run.figures))))
        });
        let theirs = std::array::from_fn(|index| nearest[index].min(linear[index]));
        println!("| {} | {} | {} | {:.1} |", split.name, others.len(), cells(ours, theirs), took.as_secs_f64());
        by_engine.push(ours);
        by_interpolation.push(theirs);
    }
    println!("| Median | | {} | |", cells(medians(&by_engine), medians(&by_interpolation)));
    Ok(())
}

fn cells(ours: Figures, theirs: Figures) -> String {
    Vec::from_iter(zip(ours, theirs).map(|(ours, theirs)| format!("{ours:.1} ({theirs:.0})"))).join(" | ")
}

fn read(file: PathBuf) -> anyhow::Result<Measured> {
    let table = || csv::Reader::from_path(&file).with_context(|| file.display().to_string());
    let rows: Vec<Row> = table()?.deserialize().collect::<Result<_, _>>()?;
    let timings: Vec<Timing> = table()?.deserialize().collect::<Result<_, _>>()?;
    let rate = (rows.len() - 1) as f64 / timings.iter().map(|it| it.arrival_s).fold(0.0, f64::max);
    let output_tokens = Vec::from_iter(rows.iter().map(|row| row.output_tokens));
    let figures = figures(&Vec::from_iter(zip(timings, output_tokens.iter().copied())));
    Ok(Measured { load: rows[0].concurrency.unwrap_or(rate), file, output_tokens, figures })
}

/// The engine gets no latencies, nor the times of a closed loop, since those would give the answer away.
fn predict(engine: &Path, run: &Measured, scratch: &Path) -> anyhow::Result<Figures> {
    let (mut table, load) = (csv::Reader::from_path(&run.file)?, scratch.join("load.csv"));
    let (header, rows) = (table.headers()?.clone(), table.records().collect::<Result<Vec<_>, _>>()?);
    let is_closed = zip(&header, &rows[0]).any(|(name, cell)| name == "concurrency" && !cell.is_empty());
    let is_hidden = |name: &str| name.ends_with("_ms") || (is_closed && name == "arrival_s");
    let mut writer = csv::Writer::from_path(&load)?;
    for row in [&header].into_iter().chain(&rows) {
        writer.write_record(zip(&header, row).filter(|(name, _)| !is_hidden(name)).map(|(_, cell)| cell))?;
    }
    writer.flush()?;
    let (lines, _) = inferslo(|it| it.args(["predict", "--engine"]).arg(engine).arg(&load))?;
    let timings: Vec<Timing> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    Ok(figures(&Vec::from_iter(zip(timings, run.output_tokens.iter().copied()))))
}

fn nearest(fitted: &[Measured], load: f64) -> Figures {
    let distance = |run: &Measured| (run.load / load).ln().abs();
    fitted.iter().fold(&fitted[0], |best, run| if distance(run) < distance(best) { run } else { best }).figures
}

/// `fitted` is in order of load. Past its ends, the line through the last two goes on.
fn linear(fitted: &[Measured], load: f64) -> Figures {
    let upper = fitted.partition_point(|run| run.load < load).clamp(1, fitted.len() - 1);
    let (below, above) = (&fitted[upper - 1], &fitted[upper]);
    let share = (load - below.load) / (above.load - below.load);
    std::array::from_fn(|index| below.figures[index] + (above.figures[index] - below.figures[index]) * share)
}
