//! The load of each round of a calibration: aimed at the states that have the fewest samples so far.

use std::time::Duration;

use serde_json::json;

use crate::{
    api::{BenchmarkRun, BenchmarkRunSpec, Calibration, LatencyModelSpec, Route, Span, Summary},
    latency::{QUEUE_BANDS, bucket},
    telemetry::{Sample, Situation},
};

const ROUNDS: u32 = 8;
const SHORTEST_ROUND: Duration = Duration::from_secs(6);
const STAGES: u32 = 4;
const FIRST_CONCURRENCY: f64 = 8.0;
const MAX_CONCURRENCY: f64 = 1024.0;
const SHORT_REPLY: f64 = 16.0;
const LONG_REPLY: f64 = 512.0;
/// The part of a prompt that is shared, to land in each quarter of the prefix score.
const SHARED_PARTS: [f64; 4] = [0.1, 0.4, 0.65, 0.9];

#[derive(Clone, Debug)]
pub struct Round {
    pub run: BenchmarkRun,
    /// Read only once every round so far has ended.
    pub samples: Vec<Sample>,
}

impl Round {
    pub fn took(&self) -> Option<Duration> {
        let status = self.run.status.as_ref()?;
        let end = status.completed_at.as_ref()?.0;
        Some(status.started_at.as_ref().map_or(Duration::ZERO, |start| end.duration_since(start.0).unsigned_abs()))
    }

    fn requests_in_lightest_stage(&self) -> Option<u64> {
        Some(self.run.status.as_ref()?.report.stages.first()?.summary.requests.sent)
    }

    fn heaviest_stage(&self) -> Option<(u32, &Summary)> {
        let stage = self.run.status.as_ref()?.report.stages.last()?;
        Some((stage.concurrency?, &stage.summary))
    }
}

/// `None` when another round would pass the budget, or when rounds give no samples.
pub fn next(
    spec: &LatencyModelSpec,
    calibration: &Calibration,
    endpoints: usize,
    done: &[Round],
) -> Option<BenchmarkRunSpec> {
    let budget = calibration.budget.0;
    let length = (budget / ROUNDS).max(SHORTEST_ROUND).min(budget);
    let costs = || done.iter().map(|round| round.took().unwrap_or_default().max(length));
    let is_barren = done.len() >= 2 && done.iter().rev().take(2).all(|round| round.samples.is_empty());
    if is_barren || costs().sum::<Duration>() + costs().next_back().unwrap_or(length) > budget {
        return None;
    }
    let (stage, pods) = (length / STAGES, endpoints.max(1) as f64);
    let seen: Vec<_> = done.iter().flat_map(|round| &round.samples).map(|sample| sample.situation).collect();
    let last = done.last().and_then(Round::heaviest_stage);

    let limit = longest_prompt(calibration, done, &seen);
    let octave = |it: &Situation| {
        (0..3).find(|octave| f64::from(it.input_token_length) <= limit / f64::from(8 >> octave)).unwrap_or(3)
    };
    // The first round knows nothing of the server's speed or context, so it keeps to short prompts.
    let prompt = limit / f64::from(8 >> if done.is_empty() { 1 } else { thinnest(4, seen.iter().map(octave)) });
    let quarter = thinnest(4, seen.iter().map(|it| bucket(it)[2].into()));
    // Each group's first visit to a pod is a miss, and even the lightest stage has to see hits.
    let visits = done.last().and_then(Round::requests_in_lightest_stage).map_or(0.0, |requests| requests as f64 / pods);
    let groups = if quarter == 0 { 100_000.0 } else { (visits / 4.0).clamp(2.0, 1000.0) };

    // Long replies are what fills the KV cache, but they give few samples, so they get every other round at most.
    let wants_kv =
        done.len() % 2 == 1 && thinnest(2, seen.iter().map(|it| usize::from(it.kv_cache_percentage >= 0.5))) == 1;
    let tokens_in_a_stage =
        last.and_then(|(_, summary)| summary.tpot_ms).map(|tpot| stage.as_secs_f64() * 1000.0 / tpot.p50);
    let reply = tokens_in_a_stage
        .filter(|_| wants_kv)
        .map_or(SHORT_REPLY, |tokens| (tokens / 2.0).clamp(SHORT_REPLY, LONG_REPLY));

    let top = last.map_or(FIRST_CONCURRENCY, |(concurrency, summary)| {
        let before = f64::from(concurrency) / pods;
        // More would make replies outlast their stage, and the round its time.
        let affordable = summary.e2e_ms.map_or(before, |e2e| before * stage.as_secs_f64() * 1000.0 / e2e.p50);
        concurrency_for_queue(&seen).unwrap_or(before * 4.0).min(affordable).clamp(f64::from(STAGES), MAX_CONCURRENCY)
    });
    let stage = |step: u32| {
        let concurrency = top.powf(f64::from(step) / f64::from(STAGES - 1)).max(f64::from(step + 1)).round() * pods;
        json!({"concurrency": concurrency.min(100_000.0) as u32, "duration": Span(Duration::from_millis(stage.as_millis() as u64))})
    };
    let up_to = |most: f64| json!({"distribution": "Uniform", "min": (most / 4.0).max(2.0) as u32, "max": most.max(2.0) as u32});
    let shared = prompt * SHARED_PARTS[quarter];
    let workload = json!({"groups": groups as u32, "prefixTokens": up_to(shared), "questionTokens": up_to(prompt - shared), "outputTokens": up_to(reply)});
    run_spec(spec, json!({"sharedPrefix": workload}), (0..STAGES).map(stage).collect())
}

/// A run of the model's target that calls each pod directly, which is what gives samples.
pub fn run_spec(
    spec: &LatencyModelSpec,
    workload: serde_json::Value,
    stages: serde_json::Value,
) -> Option<BenchmarkRunSpec> {
    let mut target = spec.target.clone()?;
    if let Some(pool) = &mut target.inference_pool {
        (pool.route, pool.http_route, pool.address) = (Route::Pods, None, None);
    }
    let calibration = spec.sources.calibration.as_ref();
    let models: Vec<_> = calibration.iter().flat_map(|it| &it.model).map(|name| json!({"name": name})).collect();
    // No verdict rests on these runs, and each sample has its own check for lag.
    let load = json!({"stages": stages, "maxSendLag": "1m"});
    let tokenizer = calibration.and_then(|calibration| calibration.tokenizer.as_ref());
    let run = json!({"target": target, "models": models, "tokenizer": tokenizer, "workload": workload, "load": load, "pod": spec.pod});
    serde_json::from_value(run).ok()
}

/// A server that has refused requests is taken to have a context that ends near the longest prompt that it took.
fn longest_prompt(calibration: &Calibration, done: &[Round], seen: &[Situation]) -> f64 {
    let summaries = done.iter().filter_map(|round| round.run.status.as_ref()?.report.summary.as_ref());
    let has_refused = summaries.into_iter().any(|summary| summary.failures.contains_key("http4xx"));
    let longest_taken = seen.iter().map(|it| it.input_token_length).max().filter(|_| has_refused);
    longest_taken.map_or(calibration.max_input_tokens, |taken| taken.min(calibration.max_input_tokens)).into()
}

/// For each pod: what its batch holds, and the depth of queue that is thinnest. `None` if it has never had a queue.
fn concurrency_for_queue(seen: &[Situation]) -> Option<f64> {
    let queued = seen.iter().filter(|it| it.num_request_waiting > 0);
    let batch = queued.map(|it| it.num_request_running.saturating_sub(it.num_request_waiting)).max()?;
    let band = thinnest(QUEUE_BANDS.len() + 1, seen.iter().map(|it| bucket(it)[0].into()));
    Some(f64::from(batch) + f64::from(QUEUE_BANDS.get(band).map_or(24, |depth| depth + 1)))
}

/// Of equals, the highest.
fn thinnest(bands: usize, members: impl Iterator<Item = usize>) -> usize {
    let mut counts = vec![0; bands];
    members.for_each(|band| counts[band] += 1);
    (0..bands).rev().min_by_key(|band| counts[*band]).unwrap_or(0)
}
