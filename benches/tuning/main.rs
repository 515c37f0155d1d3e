//! How soon a study finds a simulated server's best batching limits, beside plainer searches.
//! `docs/performance.md` has the method. With arguments, it runs only if one of them is `tuning`.

#[path = "../../src/advisor/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the study's own rule is replayed, and it is no public interface")]
mod advisor;
mod grid;
#[path = "../../src/plan/study/mod.rs"]
#[expect(dead_code, reason = "the study's own rule is replayed, and it is no public interface")]
mod study;

use std::collections::BTreeMap;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use advisor::{Confidence, Setting};
use grid::{SEQS, TOKENS, WORKLOADS};
use study::{Next, Study, Trial};

const BUDGETS: [usize; 2] = [5, 10];
const ENOUGH: f64 = 0.95;
const SHUFFLES: u64 = 200;

type Grid = BTreeMap<Setting, Trial>;

fn goodput(grid: &Grid, setting: &Setting) -> f64 {
    grid[setting].goodput().unwrap_or_default()
}

/// The settings that it tried, and whether it ended confident.
fn study(grid: &Grid, current: Setting, budget: usize, uses_telemetry: bool) -> anyhow::Result<(Vec<Setting>, bool)> {
    let mut study = Study {
        name: String::new(),
        current,
        seqs: SEQS.into(),
        tokens: TOKENS.into(),
        rate_per_gpu: 1.0,
        budget,
        uses_telemetry,
        regularization: 1.0,
        confidence: Confidence { z: 1.0, margin: 0.02 },
        history: Vec::new(),
        trials: Vec::new(),
    };
    loop {
        match study.next()? {
            Next::Try(setting, _) => study.trials.push(grid[&setting].clone()),
            Next::Stop { confident } => return Ok((study.trials.iter().map(|it| it.setting).collect(), confident)),
        }
    }
}

fn random(grid: &Grid, start: Setting, budget: usize, rng: &mut ChaCha8Rng) -> Vec<Setting> {
    let mut others: Vec<_> = grid.keys().copied().filter(|setting| *setting != start).collect();
    others.shuffle(rng);
    [start].into_iter().chain(others).take(budget).collect()
}

/// Tries an untried neighbour of the best so far, in random order, until it has none.
fn climb(grid: &Grid, start: Setting, budget: usize, rng: &mut ChaCha8Rng) -> Vec<Setting> {
    let (mut tried, mut best) = (vec![start], start);
    let steps = |values: [u32; 5], a, b| values.iter().filter(|value| (a < **value) != (b < **value)).count();
    while tried.len() < budget {
        let is_next = |it: &Setting| steps(SEQS, it.seqs, best.seqs) + steps(TOKENS, it.tokens, best.tokens) == 1;
        let Some(next) = random(grid, best, usize::MAX, rng).into_iter().find(|it| is_next(it) && !tried.contains(it))
        else {
            break;
        };
        tried.push(next);
        best = if goodput(grid, &next) > goodput(grid, &best) { next } else { best };
    }
    tried
}

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if !chosen.is_empty() && !chosen.iter().any(|choice| choice == "tuning") {
        return Ok(());
    }
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    println!("Simulated. Mean share of the grid's best goodput, in percent (and how often it was 95 or more):\n");
    println!(
        "| Workload | Best | Bad starts | Trials | Study | No telemetry | Random | Hill climbing | Confident (wrongly) |"
    );
    for workload in WORKLOADS {
        let grid = grid::measure(&workload)?;
        let top = grid.keys().map(|setting| goodput(&grid, setting)).fold(0.0, f64::max);
        let share = |tried: &[Setting]| tried.iter().map(|setting| goodput(&grid, setting) / top).fold(0.0, f64::max);
        let starts: Vec<_> = grid.keys().copied().filter(|start| share(&[*start]) < ENOUGH).collect();
        let cell = |searches: Vec<Vec<Setting>>| {
            let mean = |of: fn(f64) -> f64| {
                searches.iter().map(|it| of(share(it))).sum::<f64>() * 100.0 / searches.len() as f64
            };
            format!("{:.1} ({:.0})", mean(|share| share), mean(|share| f64::from(share >= ENOUGH)))
        };
        for budget in BUDGETS {
            let studies = |telemetry| starts.iter().map(|start| study(&grid, *start, budget, telemetry)).collect();
            let [with, without]: [anyhow::Result<Vec<_>>; 2] = [true, false].map(studies);
            let (with, without) = (with?, without?);
            let confident: Vec<_> = with.iter().filter(|(_, confident)| *confident).collect();
            let wrongly = confident.iter().filter(|(tried, _)| (1.0 - share(tried)) * top > 0.02).count();
            let doubt = format!("{} ({wrongly})", confident.len());
            let studies = [with, without].map(|all| cell(all.into_iter().map(|(tried, _)| tried).collect()));
            let repeated = || starts.iter().flat_map(|start| (0..SHUFFLES).map(move |_| *start));
            let plain = [random, climb]
                .map(|search| cell(repeated().map(|start| search(&grid, start, budget, &mut rng)).collect()));
            let cells = [studies, plain].concat().join(" | ");
            println!("| {} | {top:.2} | {} | {budget} | {cells} | {doubt} |", workload.name, starts.len());
        }
    }
    Ok(())
}
