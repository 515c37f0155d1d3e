//! Whether the replicas of a plan meet the SLO in a measured run, and how many fewer would have.

use std::{path::Path, time::Instant};

use anyhow::Context;
use serde_json::{Value, json};

use crate::{
    commands::{Simulator, lengths, printed, side_by_side, starter},
    pool::Pool,
};

/// Slow enough for dozens of them to share a core.
const SERVER: &str = "--step-us=30000 --prefill-us=240 --decode-us=1200 --max-num-seqs=24 --kv-cache-tokens=20000";
const AT_ONCE: u32 = 5;

fn workloads() -> [(&'static str, Value, f64, Value); 10] {
    let random = |input, output| json!({"random": {"inputTokens": lengths(input), "outputTokens": lengths(output)}});
    let shared = |groups: u32, prefix: u32, turns: u32| {
        let (question, reply) = (lengths(60), lengths(30));
        json!({"sharedPrefix": {"groups": groups, "prefixTokens": {"mean": prefix}, "questionTokens": question, "outputTokens": reply, "turns": turns}})
    };
    let slo = |ttft: &str, tpot: &str| json!({"ttft": ttft, "tpot": tpot});
    [
        ("Chat", random(300, 40), 16.0, slo("1s", "100ms")),
        ("Short prompts", random(40, 30), 28.0, slo("500ms", "80ms")),
        ("Long prompts", random(2000, 15), 4.0, slo("2s", "250ms")),
        ("Long replies", random(100, 120), 7.0, slo("1s", "70ms")),
        ("A full KV cache", random(1800, 60), 4.0, json!({"ttft": "3s"})),
        ("Tight TPOT", random(200, 40), 12.0, slo("2s", "55ms")),
        ("End to end", random(500, 30), 10.0, json!({"e2e": "4s"})),
        ("99% good", random(300, 20), 15.0, json!({"ttft": "600ms", "attainmentPercent": 99})),
        ("Shared prefixes", shared(4, 1200, 1), 24.0, slo("1s", "100ms")),
        ("Sessions", shared(2, 400, 3), 18.0, slo("1s", "100ms")),
    ]
}

pub fn measured() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let engine = folder.path().display().to_string();
    let simulator = Simulator::with_flags(SERVER)?;
    printed(
        &["calibrate", "--url", &simulator.url, "--max-num-seqs=24", "--max-input-tokens=4096", "--output", &engine],
        "",
    )?;
    let (starter, workloads) = (starter()?, workloads());
    let manifest = |number: usize| {
        let ((_, workload, rate, slo), mut manifest) = (workloads[number].clone(), starter.clone());
        let load = json!({"stages": [{"rate": rate, "duration": "60s"}], "requestTimeout": "20s", "maxSendLag": "1s", "warmup": "5s"});
        let spec = &mut manifest["spec"];
        (spec["workload"], spec["load"], spec["slo"]) = (workload, load, slo);
        manifest
    };
    let plans =
        (0..workloads.len()).map(|number| plan(&manifest(number), &engine)).collect::<anyhow::Result<Vec<_>>>()?;
    println!("These figures are from the simulator.\n");
    time_an_hour(manifest(0), &engine, folder.path())?;

    let runs = side_by_side(workloads.len(), AT_ONCE, |number| {
        let planned = plans[number]["replicas"].as_u64().with_context(|| plans[number].to_string())?;
        let mut cells = Vec::new();
        for replicas in (1..=planned as usize).rev().take(3) {
            let run = Pool::start(&vec![(Some(SERVER.into()), 1.0); replicas])?.run(&manifest(number))?;
            cells.push(format!("{} {}", run.outcome(), run.report["summary"]["attainmentPercent"]));
            if run.outcome() != "SloMet" {
                break;
            }
        }
        cells.resize(3, "-".into());
        Ok(cells.join(" | "))
    })?;
    println!("| Workload | Plan | Band | Binds | Measured | With one fewer | With two fewer |");
    for (((name, ..), plan), runs) in workloads.iter().zip(&plans).zip(runs) {
        let (band, binds) =
            (format!("{} to {}", plan["replicasIfFaster"], plan["replicasIfSlower"]), &plan["binds"]["cause"]);
        println!("| {name} | {} | {band} | {} | {runs} |", plan["replicas"], binds.as_str().unwrap_or("-"));
    }
    Ok(())
}

fn plan(manifest: &Value, engine: &str) -> anyhow::Result<Value> {
    Ok(serde_json::from_str(&printed(
        &["plan", "-f", "-", "--format=json", "--engine", engine],
        &manifest.to_string(),
    )?)?)
}

/// A steady rate is cut short once it has settled, but a trace is played whole.
fn time_an_hour(mut manifest: Value, engine: &str, folder: &Path) -> anyhow::Result<()> {
    let time = |name: &str, manifest: &Value| {
        let start = Instant::now();
        let replicas = plan(manifest, engine)?["replicas"].take();
        println!("{name}: {replicas} replicas, planned in {:.1} s.\n", start.elapsed().as_secs_f64());
        anyhow::Ok(())
    };
    manifest["spec"]["load"] = json!({"stages": [{"rate": 40, "duration": "1h"}]});
    time("An hour at 40 requests a second", &manifest)?;
    let row = |index: u32| format!("{},{},{}\n", index * 100, 100 + index * 7919 % 1000, 10 + index * 104_729 % 150);
    let trace = folder.join("trace.csv");
    std::fs::write(
        &trace,
        "timestamp,input_length,output_length\n".to_owned() + &(0..36_000).map(row).collect::<String>(),
    )?;
    manifest["spec"]["workload"] = json!({"trace": {"file": {"path": trace}, "timeUnit": "ms"}});
    manifest["spec"]["load"] = json!({});
    time("An hour's trace of 36,000 requests", &manifest)
}
