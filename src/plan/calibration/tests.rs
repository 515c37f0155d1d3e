//! Whole calibrations against the engine, in virtual time.

use std::collections::BTreeMap;

use rand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::{self, BenchmarkRun, BenchmarkRunSpec, LatencyModelSpec},
    base::Seed,
    engine::{Costs, EngineModel, KnownLimits, Limits, Run, Sent, StepCosts},
    judge::Ledger,
    measure::{FailureClass, Record, StageTally, Step},
    testing::{answered, failed},
};

#[derive(Clone, Copy)]
struct Server {
    /// Milliseconds for a step, a prompt's token, and each decoding request.
    costs: [f64; 3],
    max_num_seqs: u32,
    context: u32,
    caches_prefixes: bool,
    counts_hits: bool,
    tells_limits: bool,
    /// For each round, as a load pod takes to start.
    overhead_s: f64,
}

const FAST: Server = Server {
    costs: [5.0, 0.04, 0.1],
    max_num_seqs: 256,
    context: 131_072,
    caches_prefixes: true,
    counts_hits: true,
    tells_limits: true,
    overhead_s: 0.0,
};
/// Like a small model on two CPU cores.
const SLOW: Server = Server { costs: [80.0, 4.0, 10.0], context: 2048, ..FAST };

#[derive(Default)]
struct Calibrated {
    rounds: Vec<Round>,
    specs: Vec<BenchmarkRunSpec>,
    /// Each request that was answered, with its stage's concurrency.
    sent: Vec<(Sent, Option<u32>)>,
}

fn spec(calibration: Value) -> LatencyModelSpec {
    let spec = json!({"target": {"inferencePool": {"name": "p"}}, "sources": {"calibration": calibration}});
    serde_json::from_value(spec).unwrap()
}

impl Server {
    fn calibrate(self, calibration: Value) -> Calibrated {
        let (spec, mut all) = (spec(calibration), Calibrated::default());
        let engine = KnownLimits { kv_cache_tokens: Some(262_144), ..KnownLimits::default() };
        let told =
            ServerLimits { engine, context_tokens: Some(self.context), caches_prefixes: Some(self.caches_prefixes) };
        let limits = if self.tells_limits { told } else { ServerLimits::default() };
        while let Some(load) = next_round(spec.sources.calibration.as_ref().unwrap(), 1, limits, &all.rounds) {
            let run = BenchmarkRun::new("r", load.into_spec(spec.target.as_ref().unwrap(), &spec));
            let run = api::parse::<BenchmarkRun>(&json!(run)).unwrap().spec;
            let (mut ledger, mut prefixes) = (Ledger::new(&run, vec!["m".into()], None, None), BTreeMap::new());
            let mut duration =
                Duration::from_secs_f64(self.overhead_s) + run.load.warmup.map_or(Duration::ZERO, |it| it.0);
            for (index, stage) in run.load.stages.iter().enumerate() {
                let (mut tally, seed) = (StageTally::new(1, stage), Seed(all.sent.len() as u64));
                let records = self.send(stage, &run.workload, &mut prefixes, seed);
                records.iter().for_each(|(_, record)| tally.add(0, record));
                ledger.add(&run.load, Step::Stage(index), &tally);
                duration += records.iter().map(|(_, record)| record.ended()).max().unwrap_or_default();
                let answered = records.into_iter().filter(|(_, record)| record.failure.is_none());
                all.sent.extend(answered.map(|(sent, _)| (sent, stage.concurrency)));
            }
            all.rounds.push(Round { duration, stages: ledger.report(0, None).stages });
            all.specs.push(run);
        }
        all
    }

    /// `prefixes` has the length of each group's that has been sent.
    fn send(
        self,
        stage: &Stage,
        workload: &Workload,
        prefixes: &mut BTreeMap<u32, u32>,
        seed: Seed,
    ) -> Vec<(Sent, Record)> {
        let [step, prefill_token, decode_seq] = self.costs;
        let costs = Costs { step: StepCosts { step, prefill_token, decode_seq, ..<_>::default() }, ..<_>::default() };
        let engine = EngineModel::exact(costs, Limits { max_num_seqs: self.max_num_seqs, ..Limits::VLLM_DEFAULTS });
        let play = |count: usize, prefixes: &mut _| {
            let (requests, refused): (Vec<_>, Vec<_>) = (0..count as u64)
                .map(|position| Sent {
                    arrival_s: stage.rate.map_or(0.0, |rate| position as f64 / rate),
                    ..self.request(workload, prefixes, seed.nth(position))
                })
                .partition(|sent| sent.input_tokens + sent.output_tokens <= self.context);
            let run = Run { concurrency: stage.concurrency, requests, ..Run::default() };
            (engine.simulate(&run, seed).unwrap(), run.requests, refused)
        };
        // No request's send depends on those that come after it.
        let sent_in_time = |count: usize| {
            let (played, ..) = play(count, &mut prefixes.clone());
            let in_time = played.iter().filter(|it| it.arrival_s < stage.duration.unwrap().0.as_secs_f64()).count();
            (in_time < played.len()).then(|| in_time * count / played.len())
        };
        let count = (1..8).find_map(|power| sent_in_time(4usize.pow(power))).unwrap();
        let (played, requests, refused) = play(count, prefixes);
        let records = requests.into_iter().zip(played).map(|(sent, played)| {
            let (latency, time) = (played.latency.unwrap(), |ms: f64| Duration::from_secs_f64(ms / 1000.0));
            let record = Record {
                sent: time(played.arrival_s * 1000.0),
                ttft: Some(time(latency.ttft_ms)),
                tpot: latency.tpot_ms(sent.output_tokens).map(time),
                e2e: Some(time(latency.e2e_ms)),
                input_tokens: Some(sent.input_tokens),
                output_tokens: Some(sent.output_tokens),
                cached_tokens: Some(sent.cached_tokens).filter(|_| self.counts_hits),
                ..answered(0)
            };
            (Sent { latency: Some(latency), ..sent }, record)
        });
        records.chain(refused.into_iter().map(|sent| (sent, failed(FailureClass::Http4xx)))).collect()
    }

    fn request(self, workload: &Workload, prefixes: &mut BTreeMap<u32, u32>, seed: Seed) -> Sent {
        let mut rng = seed.rng();
        let group = rng.random_range(0..workload.shared_prefix.as_ref().map_or(1, |shared| shared.groups));
        let mut draw = |length: &Length| rng.random_range(length.min.unwrap()..=length.max.unwrap());
        let (input_tokens, output_tokens, cached_tokens) = match (&workload.random, &workload.shared_prefix) {
            (Some(random), _) => (draw(&random.input_tokens), draw(&random.output_tokens), 0),
            (_, shared) => {
                let (shared, hit) =
                    (shared.as_ref().unwrap(), prefixes.get(&group).filter(|_| self.caches_prefixes).copied());
                let prefix = *prefixes.entry(group).or_insert(draw(&shared.prefix_tokens));
                (prefix + draw(&shared.question_tokens), draw(&shared.output_tokens), hit.unwrap_or(0) / 128 * 128)
            }
        };
        Sent { input_tokens, output_tokens, cached_tokens, ..Sent::default() }
    }
}

impl Calibrated {
    fn seconds(&self) -> f64 {
        self.rounds.iter().map(|round| round.duration.as_secs_f64()).sum()
    }

    fn most(&self, of: impl Fn(&Sent, u32) -> Option<u32>) -> u32 {
        self.sent.iter().filter_map(|(sent, concurrency)| of(sent, concurrency.unwrap_or(0))).max().unwrap_or(0)
    }

    fn rounds_with_refusals(&self) -> usize {
        self.rounds.iter().filter(|round| round.stages.iter().any(|stage| stage.summary.requests.failed > 0)).count()
    }
}

#[test]
fn a_calibration_uses_its_budget_and_keeps_to_it_whatever_the_server() {
    for (name, server, budgets) in [
        ("fast", FAST, &[5, 12, 35, 120][..]),
        ("slow", SLOW, &[20, 60, 120, 600, 3600]),
        ("very slow", Server { costs: [400.0, 15.0, 60.0], ..SLOW }, &[120, 600]),
        ("a batch of two", Server { max_num_seqs: 2, ..FAST }, &[35, 120]),
        ("slow with a batch of eight", Server { max_num_seqs: 8, ..SLOW }, &[120, 600]),
        ("no cache", Server { caches_prefixes: false, ..SLOW }, &[120, 600]),
        ("pods that are slow to start", Server { overhead_s: 10.0, ..SLOW }, &[120, 600]),
    ] {
        for budget in budgets {
            let calibrated = server.calibrate(json!({"budget": format!("{budget}s"), "maxInputTokens": 32_768}));
            let used = calibrated.seconds() / f64::from(*budget);
            assert!((0.75..=1.03).contains(&used), "{name} used {used:.2} of {budget} s");
            let slowest = calibrated.most(|sent, _| Some(sent.latency?.e2e_ms as u32));
            assert!(slowest < 90_000 && calibrated.rounds_with_refusals() == 0, "{name} in {budget} s: {slowest} ms");
        }
    }
}

#[test]
fn two_minutes_have_what_a_fit_needs() {
    // The longest cold prompt alone and under load, the batch of short contexts, and that of long ones.
    for (server, long, least) in [(FAST, 2000, [20_000, 3500, 200, 50]), (SLOW, 300, [700, 200, 8, 4])] {
        let calibrated = server.calibrate(json!({"budget": "2m", "maxInputTokens": 32_768}));
        let found = [
            calibrated.most(|sent, _| Some(sent.uncached_tokens())),
            calibrated.most(|sent, concurrency| (concurrency >= 3).then(|| sent.uncached_tokens())),
            calibrated.most(|sent, concurrency| (sent.input_tokens <= 64).then_some(concurrency)),
            calibrated.most(|sent, concurrency| (sent.input_tokens >= long).then_some(concurrency)),
        ];
        assert!(found.iter().zip(least).all(|(found, least)| *found >= least), "{found:?} for {least:?}");
        let stages = || calibrated.specs.iter().flat_map(|spec| &spec.load.stages);
        assert!(stages().any(|stage| stage.concurrency == Some(1)) && stages().any(|stage| stage.rate.is_some()));
    }
}

#[test]
fn lengths_reach_the_limits_of_the_server_and_the_user_and_no_further() {
    for (server, calibration, prompts, replies) in [
        (FAST, json!({}), 4000..=4096, 390..=400),
        (FAST, json!({"maxInputTokens": 64, "maxOutputTokens": 2}), 64..=64, 2..=2),
        (Server { context: 2048, ..FAST }, json!({}), 1800..=2048, 390..=400),
        (Server { context: 256, ..FAST }, json!({}), 150..=256, 40..=64),
    ] {
        let mut calibration = calibration;
        calibration["budget"] = "2m".into();
        let calibrated = server.calibrate(calibration);
        let found = [calibrated.most(|it, _| Some(it.input_tokens)), calibrated.most(|it, _| Some(it.output_tokens))];
        assert!(prompts.contains(&found[0]) && replies.contains(&found[1]), "{found:?} for {prompts:?} {replies:?}");
        assert_eq!(calibrated.rounds_with_refusals(), 0);
    }
}

#[test]
fn a_context_that_the_server_does_not_tell_costs_one_round_of_refusals() {
    let calibrated = Server { context: 2048, tells_limits: false, ..FAST }.calibrate(json!({"budget": "1m"}));
    assert_eq!((calibrated.rounds.len(), calibrated.rounds_with_refusals()), (SCRIPT.len(), 1));
}

#[test]
fn prompts_share_nothing_where_a_cache_hit_would_go_unseen() {
    let shared = |server: Server| {
        let calibrated = server.calibrate(json!({"budget": "2m"}));
        calibrated.specs.iter().filter(|spec| spec.workload.shared_prefix.is_some()).count()
    };
    assert_eq!([shared(SLOW), shared(Server { counts_hits: false, ..SLOW })], [3, 0]);
}

#[test]
fn load_stops_growing_at_a_short_queue_behind_a_full_batch() {
    let spec = spec(json!({"budget": "1h"}));
    let probed = FAST.calibrate(json!({"budget": "6s"})).rounds;
    let top = |max_num_seqs, server: Value| {
        let mut done = probed.clone();
        done[0].stages[2].server = serde_json::from_value(server).unwrap();
        let limits = ServerLimits { engine: KnownLimits { max_num_seqs, ..<_>::default() }, ..<_>::default() };
        next_round(spec.sources.calibration.as_ref().unwrap(), 1, limits, &done).unwrap().load.stages[2].concurrency
    };
    let gauges = |running, waiting| json!({"pods": 1, "runningMean": running, "waitingMean": waiting, "waitingMax": 8, "kvUsageMeanPercent": 0, "kvUsageMaxPercent": 0});
    assert_eq!([top(Some(4), Value::Null), top(None, gauges(4, 4))], [Some(4 + 24), Some(2 * 4 + 24)]);
    assert!(top(None, gauges(8, 0)) > Some(50));
}

#[test]
fn defaults_add_nothing_to_what_a_stored_calibrations_id_is_made_of() {
    let stored = json!({"budget": "10m", "maxInputTokens": 4096});
    assert_eq!(json!(spec(json!({})).sources.calibration), stored);
}
