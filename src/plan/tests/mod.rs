//! Whole runs against the engine in virtual time. Thousands of them show how often a verdict or an interval is right.

mod comparisons;
mod intervals;
mod searches;

use std::{collections::HashMap, time::Duration};

use rand::Rng;
use rand_distr::{Exp1, StandardNormal};

use super::{Next, fold, next};
use crate::{
    api::{BenchmarkRunSpec, Length, Report},
    base::Seed,
    engine::{CacheHit, Limits, Scheduler, StepCosts},
    judge::Ledger,
    measure::{ModelSlo, Record, StageTally, Step, whole_micros},
    testing::answered,
};

/// The simulator with its default flags, but for steps that take `slowness` times as long.
#[derive(Clone, Copy)]
struct Server {
    slowness: f64,
    /// Each step is up to 3% off, by this seed, so that no two runs are quite alike.
    jitter: u64,
}

fn run(spec: &BenchmarkRunSpec, server: Server, seed: u64) -> Report {
    let mut ledger = Ledger::new(spec, vec!["m".into()], None, None);
    loop {
        match next(spec, &ledger) {
            Next::Run(step) => fold(spec, &mut ledger, step, [&run_stage(spec, step, server, seed)]),
            Next::End(verdict) => return ledger.report(seed, Some(&verdict)),
        }
    }
}

fn run_stage(spec: &BenchmarkRunSpec, step: Step, server: Server, seed: u64) -> StageTally {
    let (stage, slo) = (step.stage(&spec.load), ModelSlo::all(spec).remove(0));
    let [mut rng, mut jitter] = [seed, !server.jitter].map(|seed| Seed(seed).nth(step.index().unwrap() as u64).rng());
    let (count, lengths) = (stage.requests.unwrap(), spec.workload.random.as_ref().unwrap());
    let mut due = vec![0.0];
    (1..count).for_each(|_| due.push(due[due.len() - 1] + rng.sample::<f64, _>(Exp1) / stage.rate.unwrap_or(f64::MAX)));
    let stretch =
        if let Step::Probe { rate, .. } = step { (count - 1) as f64 / rate / due[due.len() - 1] } else { 1.0 };
    let mut draw = |length: &Length| {
        (f64::from(length.mean.unwrap()) + length.std_dev * rng.sample::<f64, _>(StandardNormal)).max(2.0) as u32
    };

    let [per_step, prefill_token, decode_seq] = [5.0, 0.04, 0.1].map(|millis| millis * server.slowness);
    let costs = StepCosts { step: per_step, prefill_token, decode_seq, ..StepCosts::default() };
    let mut scheduler = Scheduler::new(Limits { async_scheduling: false, ..Limits::VLLM_DEFAULTS });
    let (mut tally, mut open, mut now) = (StageTally::new(1, &stage), HashMap::new(), Duration::ZERO);
    let mut upcoming = (0..).zip(due.iter().map(|due| whole_micros(Duration::from_secs_f64(due * stretch)))).peekable();
    let slots = stage.concurrency.unwrap_or(u32::MAX) as usize;
    while upcoming.peek().is_some() || !open.is_empty() {
        while let Some((position, due)) = upcoming.next_if(|(_, due)| *due <= now && open.len() < slots) {
            let (prompt_tokens, max_tokens) = (draw(&lengths.input_tokens), draw(&lengths.output_tokens));
            let sent = if stage.rate.is_some() { due } else { now };
            let tokens = Some(max_tokens);
            let record = Record {
                position,
                due: sent,
                sent,
                ttft: None,
                output_tokens: tokens,
                asked_output_tokens: tokens,
                ..answered(0)
            };
            open.insert(scheduler.submit(prompt_tokens, max_tokens), record);
        }
        let Some(work) = scheduler.begin_step(|_| CacheHit::default()) else {
            now = upcoming.peek().unwrap().1;
            continue;
        };
        now += whole_micros(Duration::from_secs_f64(costs.millis(&work) * jitter.random_range(0.97..1.03) / 1000.0));
        for id in scheduler.emitting() {
            let record = open.get_mut(&id).unwrap();
            record.ttft.get_or_insert(now - record.sent);
        }
        while let Some(id) = scheduler.take_ended() {
            let record = open.remove(&id).unwrap();
            let e2e = now - record.sent;
            let tpot = Some(whole_micros((e2e - record.ttft.unwrap()) / (record.output_tokens.unwrap() - 1)));
            tally.add(0, &slo.judge(Record { tpot, e2e: Some(e2e), ..record }));
        }
    }
    tally
}

/// The workload and the SLO that `inferslo init` prints.
fn starter(load: serde_json::Value) -> BenchmarkRunSpec {
    crate::testing::spec(serde_json::json!({
        "workload": {"random": {"inputTokens": {"mean": 500, "stdDev": 150}, "outputTokens": {"mean": 50, "stdDev": 15}}},
        "load": load,
        "slo": {"ttft": "2s", "tpot": "200ms"},
    }))
}

/// `usual`, unless `SIMULATED_RUNS` asks for more.
fn runs(usual: u64) -> u64 {
    std::env::var("SIMULATED_RUNS").map_or(usual, |runs| runs.parse().unwrap())
}
