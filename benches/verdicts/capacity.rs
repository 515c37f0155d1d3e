//! Whether the capacity that a search with short steps reports meets the SLO for five minutes.

use anyhow::Context;
use serde_json::json;

use crate::commands::{Run, Simulator, side_by_side, starter};

const SEARCHES: usize = 10;

pub fn held() -> anyhow::Result<()> {
    let mut manifest = starter()?;
    // Near its capacity the KV cache is full, and replies take about 8 s.
    manifest["spec"]["workload"]["random"] =
        json!({"inputTokens": {"mean": 1500, "stdDev": 300}, "outputTokens": {"mean": 330, "stdDev": 66}});
    manifest["spec"]["slo"] = json!({"ttft": "1s"});
    let searches = side_by_side(SEARCHES, SEARCHES as u32, |number| {
        let (simulator, mut manifest) = (Simulator::start(1.0)?, manifest.clone());
        // Each search tries other rates, or all could happen to step over those that pass by luck.
        manifest["spec"]["load"] = json!({"search": {"minRate": 5, "maxRate": 15 + number, "stepDuration": "20s"}});
        let found = Run::of(&manifest, &simulator.url)?;
        let rate = found.report["capacity"]["rate"].as_f64().with_context(|| found.report["message"].to_string())?;
        manifest["spec"]["load"] = json!({"stages": [{"rate": rate, "duration": "5m"}]});
        Ok((found, rate, Run::of(&manifest, &simulator.url)?))
    })?;
    println!("These figures are from the simulator.\n");
    println!("| Best short step | Its median reply, s | Holds | Capacity | Good % for five minutes | Outcome |");
    println!("| ---: | ---: | ---: | ---: | ---: | --- |");
    for (found, rate, held) in &searches {
        let stages = || found.report["stages"].as_array().into_iter().flatten();
        let best =
            stages().rfind(|stage| stage["sloMet"] == true && stage["hold"] != true).context("no step passed")?;
        let reply = best["summary"]["e2eMs"]["p50"].as_f64().unwrap_or_default() / 1000.0;
        let (holds, good) =
            (stages().filter(|stage| stage["hold"] == true).count(), &held.report["summary"]["attainmentPercent"]);
        println!("| {} | {reply:.1} | {holds} | {rate} | {good} | {} |", best["rate"], held.outcome());
    }
    let met = searches.iter().filter(|(.., held)| held.outcome() == "SloMet").count();
    println!("\n{met} of {SEARCHES} capacities met the SLO for five minutes.");
    Ok(())
}
