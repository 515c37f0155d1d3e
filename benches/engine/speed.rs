//! How long a large fit takes, and how many requests a second an engine simulates.

use std::{fmt::Write, fs, path::Path, time::Instant};

use inferslo::internals::{EngineModel, Seed, read_load};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Exp1;

use crate::inferslo;

const SERVER: &str = "rtx4090-qwen7b-gptq";
const REQUESTS: usize = 200_000;
const OUTPUT_TOKENS: u32 = 100;
const RATE: f64 = 10.0;
/// With the cells of `concurrency` and `kv_cache_tokens`.
const LOADS: [(&str, &str); 3] =
    [("10 requests a second", ","), ("256 in flight", "256,"), ("256 in flight, with a full KV cache", "256,30000")];

pub fn run(runs: &Path, scratch: &Path) -> anyhow::Result<()> {
    let mut files =
        fs::read_dir(runs.join(SERVER))?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    files.sort();
    let (file, table) = (scratch.join("engine.json"), scratch.join("load.csv"));
    let (_, took) = inferslo(|it| it.arg("fit").args(&files).arg("-o").arg(&file))?;
    println!("\nA fit of all {} runs of {SERVER} takes {:.1} s.\n", files.len(), took.as_secs_f64());

    println!("| Load | Requests a second, simulated | With `inferslo predict` reading and printing them |");
    let engine = EngineModel::read(fs::File::open(&file)?)?;
    for (name, cells) in LOADS {
        fs::write(&table, load(cells)?)?;
        let run = read_load(name.into(), fs::File::open(&table)?, Default::default(), engine.limits)?;
        let start = Instant::now();
        let simulated = engine.simulate(&run, Seed(0))?.len();
        let alone = simulated as f64 / start.elapsed().as_secs_f64();
        let (lines, took) = inferslo(|it| it.args(["predict", "--engine"]).arg(&file).arg(&table))?;
        println!("| {name} | {alone:.0} | {:.0} |", lines.lines().count() as f64 / took.as_secs_f64());
    }
    Ok(())
}

fn load(cells: &str) -> anyhow::Result<String> {
    let mut table = String::from("arrival_s,input_tokens,output_tokens,concurrency,kv_cache_tokens\n");
    let (mut rng, mut arrival_s) = (ChaCha8Rng::seed_from_u64(0), 0.0);
    for _ in 0..REQUESTS {
        arrival_s += rng.sample::<f64, _>(Exp1) / RATE;
        let [input, output] = [300, OUTPUT_TOKENS].map(|mean| rng.random_range(mean / 2..=mean * 3 / 2));
        writeln!(table, "{arrival_s:.4},{input},{output},{cells}")?;
    }
    Ok(table)
}
