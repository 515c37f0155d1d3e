//! How often equal servers are called `Regressed`, and how often a slower one is.

use serde_json::{Value, json};

use crate::commands::{Run, Simulator, side_by_side, starter};

const PAIRS: usize = 50;
/// Each is tried on half of the pairs, until one is caught.
const SLOWDOWNS: [f64; 6] = [1.05, 1.1, 1.15, 1.2, 1.3, 1.4];
const RUNS_ON_A_SERVER: usize = 7;

pub fn on_the_simulator() -> anyhow::Result<()> {
    let closed_loop = |duration: &str| {
        let mut manifest = starter()?;
        manifest["spec"]["load"] = json!({"stages": [{"concurrency": 8, "duration": duration}]});
        anyhow::Ok(manifest)
    };
    // Each with how many of its runs go at once.
    let manifests = [
        ("`init`", starter()?, 25),
        ("8 in flight for 10 s", closed_loop("10s")?, 8),
        ("8 in flight for a minute", closed_loop("1m")?, 25),
    ];
    println!("These figures are from the simulator.\n");
    println!("| Manifest | Steps | Paired | Pairs | Pass | Inconclusive | Regressed |");
    println!("| --- | --- | --- | ---: | ---: | ---: | ---: |");
    let mut smallest = Vec::new();
    for (name, manifest, at_once) in manifests {
        let baselines = side_by_side(PAIRS, at_once, |_| Run::of(&manifest, &Simulator::start(1.0)?.url))?;
        for (is_paired, paired) in [(false, "No"), (true, "Yes")] {
            let outcomes = |slowness, pairs| {
                let outcomes =
                    side_by_side(pairs, at_once, |pair| outcome(&manifest, &baselines[pair], slowness, is_paired))?;
                println!("| {name} | {slowness}× | {paired} | {} |", counted(&outcomes));
                anyhow::Ok(outcomes)
            };
            outcomes(1.0, PAIRS)?;
            outcomes(1.5, PAIRS)?;
            let mut caught = "none under 1.5×".to_owned();
            for slowness in SLOWDOWNS {
                if count(&outcomes(slowness, PAIRS / 2)?, &["Regressed"]) * 5 >= PAIRS / 2 * 4 {
                    caught = format!("{slowness}×");
                    break;
                }
            }
            smallest.push(format!("{name}, {}: {caught}", if is_paired { "paired" } else { "unpaired" }));
        }
    }
    println!("\nThe smallest slowdown that was caught four times in five. {}.", smallest.join("; "));
    Ok(())
}

/// Of a run on a fresh simulator: by its own baseline if it is paired, and else by `compare`.
fn outcome(manifest: &Value, baseline: &Run, slowness: f64, is_paired: bool) -> anyhow::Result<String> {
    let (simulator, mut manifest) = (Simulator::start(slowness)?, manifest.clone());
    if !is_paired {
        return baseline.compared_with(&Run::of(&manifest, &simulator.url)?);
    }
    let limits = json!({"ttftP95": 10, "tpotP95": 10, "e2eP95": 10, "goodput": 10});
    manifest["spec"]["baseline"] = json!({"file": {"path": baseline.report_path()}, "maxRegressionPercent": limits});
    Ok(Run::of(&manifest, &simulator.url)?.outcome())
}

/// Every ordered pair of a few unpaired runs, which are small enough for a server on a CPU.
pub fn on_a_server() -> anyhow::Result<()> {
    let Ok(url) = std::env::var("URL") else {
        println!("Left out: noise, since URL names no server.");
        return Ok(());
    };
    println!("| Stage | Repeats | Median ITL, ms | Pairs | Pass | Inconclusive | Regressed |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let closed_loop = json!({"concurrency": 4, "requests": 40});
    for (stage, repeats) in [(json!({"rate": 1, "requests": 30}), 1), (closed_loop.clone(), 1), (closed_loop, 3)] {
        let mut manifest = starter()?;
        manifest["spec"]["workload"]["random"] =
            json!({"inputTokens": {"mean": 50, "stdDev": 15}, "outputTokens": {"mean": 10, "stdDev": 3, "min": 2}});
        manifest["spec"]["load"] = json!({"warmup": "2s", "repeats": repeats, "stages": [stage]});
        manifest["spec"]["slo"] = json!({"ttft": "10s", "tpot": "2s"});
        let runs = side_by_side(RUNS_ON_A_SERVER, 1, |_| Run::of(&manifest, &url))?;
        let pairs = runs.iter().flat_map(|before| runs.iter().map(move |after| (before, after)));
        let outcomes = pairs
            .filter(|(before, after)| !std::ptr::eq(*before, *after))
            .map(|(before, after)| before.compared_with(after));
        let outcomes = counted(&outcomes.collect::<anyhow::Result<Vec<_>>>()?);
        // The median gap is one step of the server, whatever was drawn. So it shows whether the server's speed drifted.
        let gaps = || runs.iter().filter_map(|run| run.report["summary"]["itlMs"]["p50"].as_f64());
        let (least, most) = (gaps().fold(f64::NAN, f64::min), gaps().fold(f64::NAN, f64::max));
        println!("| `{stage}` | {repeats} | {least:.0} to {most:.0} | {outcomes} |");
    }
    Ok(())
}

fn count(outcomes: &[String], wanted: &[&str]) -> usize {
    outcomes.iter().filter(|outcome| wanted.contains(&outcome.as_str())).count()
}

fn counted(outcomes: &[String]) -> String {
    let [pass, inconclusive, regressed] =
        [&["Measured", "SloMet"][..], &["Inconclusive"], &["Regressed"]].map(|wanted| count(outcomes, wanted));
    format!("{} | {pass} | {inconclusive} | {regressed}", outcomes.len())
}
