//! Searches among runs of vLLM on a GPU, which differ only in `max-num-seqs`.

use std::{fs::File, path::Path};

use anyhow::Context;
use inferslo::internals::{Goal, Measured, OUTCOME, Run, Setting, Trial, read_run};

use crate::{
    grid::Grid,
    search::{Fits, count, endings, search, within},
};

const SEQS: [u32; 4] = [32, 64, 128, 256];
const CONCURRENCIES: [u32; 3] = [64, 128, 160];
const TTFT_MS: [f64; 3] = [1000.0, 3000.0, 10_000.0];
const TPOT_MS: [f64; 3] = [20.0, 30.0, 45.0];
/// Under an SLO that no setting comes near, the best is a matter of a few requests.
const LEAST_TOP: f64 = 0.25;

pub fn run() -> anyhow::Result<()> {
    let Some(data) = std::env::var_os("INFERSLO_TEST_DATA") else {
        eprintln!("Left out: the studies on runs from a GPU, since INFERSLO_TEST_DATA is not set");
        return Ok(());
    };
    println!("\nOn runs from a GPU. Percentage of searches at 95% of the best goodput after 2 trials (and after 3):\n");
    println!("| Concurrency | SLOs | Searches | Study | Advisor alone | Random |");
    let mut all = Vec::new();
    for concurrency in CONCURRENCIES {
        let runs = SEQS.iter().map(|seqs| read(Path::new(&data), *seqs, concurrency));
        let runs = runs.collect::<anyhow::Result<Vec<_>>>()?;
        let grids = TTFT_MS.iter().flat_map(|ttft_ms| TPOT_MS.map(|tpot_ms| grid(&runs, *ttft_ms, tpot_ms)));
        let grids = Vec::from_iter(grids.filter(|grid| grid.top() >= LEAST_TOP && !grid.starts().is_empty()));
        let (mut fits, mut studies, mut advised, mut chances) = (Fits::new(), Vec::new(), Vec::new(), [0.0; 2]);
        for (grid, start) in grids.iter().flat_map(|grid| grid.starts().into_iter().map(move |start| (grid, start))) {
            studies.push(search(grid, start, Some(&mut fits))?);
            advised.push(search(grid, start, None)?);
            chances = [chances[0] + grid.chance_within(2), chances[1] + grid.chance_within(3)];
        }
        let shares = [&studies, &advised].map(|searches| [2, 3].map(|trials| within(searches, trials)));
        let shares = shares.into_iter().chain([chances.map(|sum| sum * 100.0 / studies.len() as f64)]);
        let cells = Vec::from_iter(shares.map(|[two, three]| format!("{two:.0} ({three:.0})"))).join(" | ");
        println!("| {concurrency} | {} | {} | {cells} |", grids.len(), studies.len());
        all.extend(studies);
    }
    println!("\n{} {} never reached 95%.", endings(&all), count(&all, |it| it.reached_at.is_none()));
    Ok(())
}

fn read(data: &Path, seqs: u32, concurrency: u32) -> anyhow::Result<(Setting, Run)> {
    let path = data.join(format!("runs/rtx4090-qwen7b-gptq/mns{seqs}-c{concurrency:03}.csv"));
    let name = path.display().to_string();
    let run = read_run(name.clone(), File::open(&path).context(name)?, Default::default())?;
    let tokens = run.limits.max_num_batched_tokens.context("a run has no max_num_batched_tokens")?;
    Ok((Setting { seqs, tokens }, run))
}

fn grid(runs: &[(Setting, Run)], ttft_ms: f64, tpot_ms: f64) -> Grid {
    let (e2e_ms, closes_s, sent) = (f64::INFINITY, f64::INFINITY, runs[0].1.requests.len());
    let goal = Goal { ttft_ms, tpot_ms, e2e_ms, timeout_ms: None, closes_s, sent };
    let cell = |(setting, run): &(Setting, Run)| {
        let measured = Measured { outcome: [(OUTCOME[0].into(), goal.goodput(run))].into(), telemetry: [].into() };
        (*setting, (Trial { setting: *setting, measured: Some(measured) }, run.clone()))
    };
    Grid { goal, cells: runs.iter().map(cell).collect() }
}
