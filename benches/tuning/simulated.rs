//! Searches among settings that are measured on `inferslo sim`, in real time.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, ensure};
use inferslo::internals::{Goal, Measured, Recorder, Run, Setting, Trial, read_records};
use rand::{SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, from_value, json};

use crate::{
    grid::Grid,
    search::{Fits, endings, search, within},
};

/// Slow enough for many servers and their clients to share a core unnoticed.
const SERVER: [&str; 4] = ["--listen=127.0.0.1:0", "--step-us=20000", "--prefill-us=160", "--decode-us=800"];
const AT_ONCE: usize = 24;
/// All trials have the same schedule, and would otherwise send in the same instants.
const STAGGER: Duration = Duration::from_millis(130);
const SEARCHES: usize = 20;
const TRIALS: usize = 4;

struct Workload {
    name: &'static str,
    /// The mean lengths of a prompt and of a reply.
    lengths: [u32; 2],
    rate: f64,
    /// TTFT and TPOT.
    limits_ms: [u32; 2],
    seqs: &'static [u32],
    tokens: &'static [u32],
}

/// Each is near what the server can take, so that few settings are good.
const WORKLOADS: [Workload; 4] = [
    Workload {
        name: "Chat",
        lengths: [300, 30],
        rate: 8.0,
        limits_ms: [1500, 60],
        seqs: &[4, 6, 8, 12, 16, 32],
        tokens: &[32, 64, 128, 192, 256, 512, 1024, 2048],
    },
    Workload {
        name: "Long prompts",
        lengths: [1500, 15],
        rate: 2.6,
        limits_ms: [2000, 120],
        seqs: &[1, 2, 3, 4, 8, 16],
        tokens: &[64, 128, 256, 384, 512, 1024, 2048, 4096],
    },
    Workload {
        name: "Long replies",
        lengths: [60, 40],
        rate: 13.0,
        limits_ms: [750, 55],
        seqs: &[4, 8, 12, 16, 20, 24, 32, 48, 64, 128],
        tokens: &[32, 64, 128, 512, 2048],
    },
    Workload {
        name: "Tight TPOT",
        lengths: [700, 20],
        rate: 4.0,
        limits_ms: [1500, 60],
        seqs: &[2, 3, 4, 6, 8, 16],
        tokens: &[64, 96, 128, 192, 256, 512, 1024, 2048],
    },
];

pub fn run() -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = std::env::var_os("TUNING_GRIDS").map_or_else(|| scratch.path().into(), PathBuf::from);
    println!("Simulated. Percentage of searches at 95% of the best goodput within {TRIALS} trials:\n");
    println!(
        "| Workload | Settings | At 95% | Best | Random's trials: mean (9 in 10) | Study | Advisor alone | Random |"
    );
    let mut all = Vec::new();
    for workload in &WORKLOADS {
        let (grid, mut fits) = (workload.measure(&folder.join(workload.name))?, Fits::new());
        let (settings, poor) = (grid.cells.len(), grid.starts());
        let starts = Vec::from_iter(poor.choose_multiple(&mut ChaCha8Rng::seed_from_u64(1), SEARCHES));
        let studies = starts.iter().map(|it| search(&grid, **it, Some(&mut fits))).collect::<Result<Vec<_>, _>>()?;
        let advised = starts.iter().map(|it| search(&grid, **it, None)).collect::<Result<Vec<_>, _>>()?;
        let mean: f64 = (0..settings).map(|trials| 1.0 - grid.chance_within(trials)).sum();
        let most = (1..settings).find(|trials| grid.chance_within(*trials) >= 0.9).unwrap_or(settings);
        println!(
            "| {} | {settings} | {} | {:.2} | {mean:.1} ({most}) | {:.0} | {:.0} | {:.0} |",
            workload.name,
            settings - poor.len(),
            grid.top(),
            within(&studies, TRIALS),
            within(&advised, TRIALS),
            grid.chance_within(TRIALS) * 100.0,
        );
        all.extend(studies);
    }
    println!("\nIn all, {:.0}% of studies were there within {TRIALS} trials. {}", within(&all, TRIALS), endings(&all));
    Ok(())
}

impl Workload {
    fn spec(&self) -> Value {
        let [input, output] =
            self.lengths.map(|mean| json!({"mean": mean, "stdDev": mean / 2, "min": 2, "max": mean * 3}));
        let [ttft, tpot] = self.limits_ms.map(|ms| format!("{ms}ms"));
        json!({
            "target": {"url": "http://127.0.0.1"},
            "workload": {"seed": 1, "random": {"inputTokens": input, "outputTokens": output}},
            "load": {"stages": [{"rate": self.rate, "duration": "30s"}], "requestTimeout": "8s"},
            "slo": {"ttft": ttft, "tpot": tpot},
        })
    }

    /// A trial whose report is already in `folder` is not run again.
    fn measure(&self, folder: &Path) -> anyhow::Result<Grid> {
        let pairs = self.seqs.iter().flat_map(|&seqs| self.tokens.iter().map(move |&tokens| Setting { seqs, tokens }));
        let settings = Vec::from_iter(pairs.filter(|it| it.tokens >= it.seqs));
        let place = |setting: Setting| folder.join(format!("{}x{}", setting.seqs, setting.tokens));
        let missing = Vec::from_iter(settings.iter().filter(|it| !place(**it).join("report.json").exists()));
        for batch in missing.chunks(AT_ONCE) {
            thread::scope(|scope| {
                let trials = batch.iter().map(|&&it| scope.spawn(move || self.run_trial(it, &place(it))));
                let trials = Vec::from_iter(trials.inspect(|_| thread::sleep(STAGGER)));
                trials.into_iter().try_for_each(|trial| trial.join().ok().context("a trial panicked")?)
            })?;
        }
        let cells = settings.iter().map(|&it| Ok((it, read_trial(it, &place(it))?)));
        let cells: std::collections::BTreeMap<_, _> = cells.collect::<anyhow::Result<_>>()?;
        let sent = cells.values().map(|(_, run)| run.requests.len()).max().unwrap_or_default();
        Ok(Grid { goal: Goal::of(&from_value(self.spec())?, sent)?, cells })
    }

    fn run_trial(&self, setting: Setting, folder: &Path) -> anyhow::Result<()> {
        let inferslo = || Command::new(env!("CARGO_BIN_EXE_inferslo"));
        let manifest =
            json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "BenchmarkRun", "metadata": {}, "spec": self.spec()});
        fs::create_dir_all(folder)?;
        fs::write(folder.join("run.json"), manifest.to_string())?;

        let limits =
            [format!("--max-num-seqs={}", setting.seqs), format!("--max-num-batched-tokens={}", setting.tokens)];
        let mut server = inferslo().arg("sim").args(SERVER).args(limits).stdout(Stdio::piped()).spawn()?;
        let url =
            server.stdout.take().and_then(|output| BufReader::new(output).lines().next()?.ok()).unwrap_or_default();
        let ran =
            inferslo().args(["run", "-f", "run.json", "--output", ".", "--url", &url]).current_dir(folder).output();
        server.kill()?;
        server.wait()?;
        let ran = ran?;
        let is_judged = matches!(ran.status.code(), Some(0 | 1));
        if !is_judged {
            fs::remove_dir_all(folder)?;
        }
        ensure!(is_judged, "{setting}: {}", String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()));
        Ok(())
    }
}

fn read_trial(setting: Setting, folder: &Path) -> anyhow::Result<(Trial, Run)> {
    let mut stage = serde_json::from_slice::<Value>(&fs::read(folder.join("report.json"))?)?["stages"][0].take();
    let measured = Measured {
        outcome: from_value(stage["outcomeValues"].take())?,
        telemetry: from_value(stage["telemetry"].take())?,
    };
    let mut recorder = Recorder::default();
    read_records(File::open(folder.join("records.jsonl"))?, |record| recorder.add(&record, None))?;
    let run = recorder.runs(&setting.to_string(), |_| false).next().context("a trial has no requests")??;
    Ok((Trial { setting, measured: Some(measured) }, run))
}
