//! How often the first cause of a staged miss is the one that was staged, from a stage of 10 s.

use serde_json::{Value, json};

use crate::{
    commands::{lengths, side_by_side, starter},
    pool::{Pod, Pool},
};

const SETTINGS: usize = 10;
const AT_ONCE: u32 = 6;

struct Staged {
    pods: Vec<Pod>,
    workload: Value,
    /// For each pod.
    rate: f64,
    slo: Value,
}

type Stager = fn(usize) -> Staged;
const CAUSES: [(&str, Stager); 8] = [
    ("BatchLimit", batch_limit),
    ("KvCacheFull", kv_cache_full),
    ("ComputeBound", compute_bound),
    ("SlowWhenIdle", slow_when_idle),
    ("SlowPod", slow_pod),
    ("UnevenRouting", uneven_routing),
    ("CacheMisses", cache_misses),
    ("Errors", errors),
];

pub fn staged() -> anyhow::Result<()> {
    let manifest = starter()?;
    let found = side_by_side(CAUSES.len() * SETTINGS, AT_ONCE, |number| {
        let Staged { pods, workload, rate, slo } = CAUSES[number % CAUSES.len()].1(number / CAUSES.len());
        let (pool, mut manifest) = (Pool::start(&pods)?, manifest.clone());
        let stage = json!({"rate": rate * pool.pods.len() as f64, "duration": "10s"});
        let spec = &mut manifest["spec"];
        (spec["workload"], spec["slo"], spec["models"]) = (workload, slo, json!([{"name": "sim"}]));
        spec["load"] = json!({"stages": [stage], "requestTimeout": "20s", "maxSendLag": "1s"});
        let run = pool.run(&manifest)?;
        let first = &run.report["diagnosis"][0];
        // A pod is staged as the first, so naming another is wrong.
        let is_other_pod = first["pod"].as_str().is_some_and(|pod| pod != pool.pods[0].url);
        let cause = first["cause"]
            .as_str()
            .map(|cause| format!("{cause}{}", if is_other_pod { " of another pod" } else { "" }));
        Ok((cause, run.report["message"].to_string()))
    })?;
    println!(
        "These figures are from the simulator.\n\n| Staged | Missed | First cause right | Otherwise |\n| --- | ---: | ---: | --- |"
    );
    for (place, (cause, _)) in CAUSES.iter().enumerate() {
        let runs = Vec::from_iter(found.iter().skip(place).step_by(CAUSES.len()));
        let firsts = Vec::from_iter(runs.iter().filter_map(|(first, _)| first.as_deref()));
        let wrong = Vec::from_iter(firsts.iter().copied().filter(|first| first != cause));
        println!("| {cause} | {} | {} | {} |", firsts.len(), firsts.len() - wrong.len(), wrong.join(", "));
        let others = runs.iter().enumerate().filter(|(_, (first, _))| first.as_deref() != Some(cause));
        others.for_each(|(setting, (_, message))| eprintln!("{cause}, setting {setting}: {message}"));
    }
    Ok(())
}

/// Every other setting has three pods, which must not be blamed for their chance differences.
fn alike(setting: usize, flags: &str) -> Vec<Pod> {
    vec![(Some(flags.into()), 1.0); [1, 3][setting % 2]]
}

fn random(input: u32, output: u32) -> Value {
    json!({"random": {"inputTokens": lengths(input), "outputTokens": lengths(output)}})
}

/// A batch, its requests' lengths, and a rate from just over what it gets through to half as much again.
fn small_batch(setting: usize) -> (u32, [u32; 2], f64) {
    let batch = [1, 2, 2, 3, 4, 4, 6, 8, 12, 16][setting];
    let [input, output] = [[200, 1000, 500, 300, 100][setting % 5], [30, 60, 100][setting % 3]];
    let seconds = (f64::from(output) * (6.2 + 0.1 * f64::from(batch)) + f64::from(batch * input) * 0.04) / 1000.0;
    (batch, [input, output], f64::from(batch) / seconds * [1.1, 1.5, 1.25, 1.15][setting % 4])
}

fn batch_limit(setting: usize) -> Staged {
    let (batch, [input, output], rate) = small_batch(setting);
    let pods = alike(setting, &format!("--max-num-seqs={batch}"));
    Staged { pods, workload: random(input, output), rate, slo: json!({"ttft": "300ms"}) }
}

fn kv_cache_full(setting: usize) -> Staged {
    let (batch, [input, output], rate) = small_batch(setting.max(1));
    let pods = alike(setting, &format!("--kv-cache-tokens={}", (input + output) * batch + 64));
    Staged { pods, workload: random(input, output), rate, slo: json!({"ttft": "300ms"}) }
}

/// Long prompts that queue for their prefill, or large batches whose steps grow too long.
fn compute_bound(setting: usize) -> Staged {
    let (input, output) = ([1500, 2500, 4000, 6000, 3000][setting % 5], [10, 40, 5, 20, 30][setting % 5]);
    let load = [1.0, 1.3, 0.9][setting % 3];
    match setting < SETTINGS / 2 {
        true => Staged {
            pods: alike(setting, ""),
            workload: random(input, output),
            rate: load * 24_000.0 / f64::from(input),
            slo: json!({"ttft": "500ms"}),
        },
        false => Staged {
            pods: alike(setting, "--decode-us=1500"),
            workload: random(input / 20, 40 + output),
            rate: load * 560.0 / f64::from(40 + output),
            slo: json!({"ttft": "2s", "tpot": "20ms"}),
        },
    }
}

fn slow_when_idle(setting: usize) -> Staged {
    let (flags, [input, output], slo) = [
        ("--step-us=60000", [200, 20], json!({"tpot": "50ms"})),
        ("--prefill-us=400", [500, 10], json!({"ttft": "150ms"})),
        ("", [4000, 20], json!({"ttft": "150ms"})),
        ("--step-us=20000", [100, 100], json!({"e2e": "1500ms"})),
        ("--step-us=100000", [300, 30], json!({"ttft": "80ms", "tpot": "200ms"})),
    ][setting / 2]
        .clone();
    Staged { pods: alike(setting, flags), workload: random(input, output), rate: [3.0, 1.5][setting % 2], slo }
}

fn slow_pod(setting: usize) -> Staged {
    let times = [2.0, 3.0, 5.0, 2.5, 8.0][setting % 5];
    let slow = format!("--step-us={} --prefill-us={} --decode-us={}", 5000.0 * times, 40.0 * times, 100.0 * times);
    let mut pods = vec![(Some(String::new()), 1.0); [3, 2, 3, 5][setting % 4]];
    pods[0].0 = Some(slow);
    let (workload, rate) = (random([200, 800, 400][setting % 3], [30, 60][setting % 2]), [3.0, 6.0][setting / 5]);
    Staged { pods, workload, rate, slo: json!({"ttft": "500ms", "tpot": "11ms"}) }
}

/// An even share would pass.
fn uneven_routing(setting: usize) -> Staged {
    let mut pods =
        vec![(Some(["--max-num-seqs=4", "--decode-us=1500"][setting % 2].into()), 1.0); [3, 4, 2][setting % 3]];
    pods[0].1 = [4.0, 8.0, 6.0, 20.0, 12.0][setting % 5];
    let rate = if pods.len() == 2 { 8.0 } else { 6.5 };
    Staged { pods, workload: random(200, 50), rate, slo: json!({"ttft": "300ms", "tpot": "18ms"}) }
}

/// The cache has room for a few of the prefixes, and a request is good only if its own is among them.
fn cache_misses(setting: usize) -> Staged {
    let (prefix, groups) = ([2000, 3000, 4000][setting % 3], [10, 20, 12, 30, 16][setting % 5]);
    let shared = json!({"groups": groups, "prefixTokens": {"mean": prefix}, "questionTokens": lengths(100), "outputTokens": lengths(20)});
    let pods = alike(setting, &format!("--kv-cache-tokens={}", prefix * [5, 7][setting / 5]));
    Staged { pods, workload: json!({"sharedPrefix": shared}), rate: 4.0, slo: json!({"ttft": "70ms"}) }
}

/// A proxy that sheds some of the load, a wrong model, or a context that some prompts pass.
fn errors(setting: usize) -> Staged {
    let mut pods = alike(setting, ["", "", "", "--model=other", "--kv-cache-tokens=650"][setting % 5]);
    pods.extend([0.2, 0.5, 1.0].get(setting % 5).map(|weight| (None, weight * pods.len() as f64)));
    Staged { pods, workload: random(550, 8), rate: 5.0, slo: json!({"ttft": "2s"}) }
}
