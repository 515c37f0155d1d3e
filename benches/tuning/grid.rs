//! Every setting of the grid, measured on the simulator with the same requests.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    thread,
};

use anyhow::{Context, ensure};
use serde_json::{Value, from_value, json};

use crate::{
    Grid,
    advisor::Setting,
    study::{Measured, Trial},
};

pub const SEQS: [u32; 5] = [4, 8, 16, 32, 64];
pub const TOKENS: [u32; 5] = [128, 256, 512, 1024, 2048];

pub struct Workload {
    pub name: &'static str,
    input: u32,
    output: u32,
    rate: f64,
    ttft_ms: u32,
    tpot_ms: u32,
}

/// Each is near what the server can take, so that the limits matter.
pub const WORKLOADS: [Workload; 4] = [
    Workload { name: "Chat", input: 300, output: 30, rate: 7.0, ttft_ms: 600, tpot_ms: 70 },
    Workload { name: "Long prompts", input: 1500, output: 15, rate: 2.6, ttft_ms: 1500, tpot_ms: 120 },
    Workload { name: "Long replies", input: 60, output: 40, rate: 11.0, ttft_ms: 1500, tpot_ms: 45 },
    Workload { name: "Tight TPOT", input: 700, output: 20, rate: 4.0, ttft_ms: 2000, tpot_ms: 55 },
];

/// Slow enough for a row of servers and their clients to share a core unnoticed.
const SERVER: [&str; 4] = ["--listen=127.0.0.1:0", "--step-us=20000", "--prefill-us=160", "--decode-us=800"];

pub fn measure(workload: &Workload) -> anyhow::Result<Grid> {
    let mut grid = Grid::new();
    for seqs in SEQS {
        let row = thread::scope(|scope| {
            TOKENS.map(|tokens| scope.spawn(move || trial(workload, Setting { seqs, tokens }))).map(|it| it.join())
        });
        for trial in row {
            let trial = trial.ok().context("a trial panicked")??;
            grid.insert(trial.setting, trial);
        }
    }
    Ok(grid)
}

fn trial(workload: &Workload, setting: Setting) -> anyhow::Result<Trial> {
    let inferslo = || Command::new(env!("CARGO_BIN_EXE_inferslo"));
    let length = |mean: u32| json!({"mean": mean, "stdDev": mean / 2, "min": 2, "max": mean * 3});
    let spec = json!({
        "target": {"url": "http://127.0.0.1"},
        "workload": {"seed": 1, "random": {"inputTokens": length(workload.input), "outputTokens": length(workload.output)}},
        "load": {"stages": [{"rate": workload.rate, "duration": "20s"}], "requestTimeout": "10s"},
        "slo": {"ttft": format!("{}ms", workload.ttft_ms), "tpot": format!("{}ms", workload.tpot_ms)},
    });
    let folder = tempfile::tempdir()?;
    let manifest = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "BenchmarkRun", "metadata": {}, "spec": spec});
    fs::write(folder.path().join("run.json"), manifest.to_string())?;

    let limits = [format!("--max-num-seqs={}", setting.seqs), format!("--max-num-batched-tokens={}", setting.tokens)];
    let mut server = inferslo().arg("sim").args(SERVER).args(limits).stdout(Stdio::piped()).spawn()?;
    let url = server.stdout.take().and_then(|output| BufReader::new(output).lines().next()?.ok()).unwrap_or_default();
    let ran = inferslo().args(["run", "-f", "run.json", "--output", ".", "--url", &url]).current_dir(&folder).output();
    server.kill()?;
    server.wait()?;
    let ran = ran?;
    ensure!(
        matches!(ran.status.code(), Some(0 | 1)),
        "{setting}: {}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
    let mut stage = serde_json::from_slice::<Value>(&fs::read(folder.path().join("report.json"))?)?["stages"][0].take();
    let measured = Measured {
        outcome: from_value(stage["outcomeValues"].take())?,
        telemetry: from_value(stage["telemetry"].take())?,
    };
    Ok(Trial { setting, measured: Some(measured) })
}
