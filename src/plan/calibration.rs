//! The load of each round of a calibration: aimed at the states that have the fewest samples so far.

use std::time::Duration;

use serde_json::{Value, json};
use statrs::statistics::Statistics;

use crate::{
    api::{BenchmarkRun, BenchmarkRunSpec, Calibration, LatencyModelSpec, Route, Span, StageReport},
    latency::{Feature, QUEUE_BANDS, bucket},
    measure::{Sample, Situation},
};

const ROUNDS: u32 = 8;
const SHORTEST_ROUND: Duration = Duration::from_secs(6);
const STAGES: u32 = 4;
const FIRST_CONCURRENCY: f64 = 8.0;
const MAX_CONCURRENCY: f64 = 1024.0;
const SHORT_REPLY: f64 = 16.0;
/// Not a default of the field: that would change a stored calibration's id, and start it again.
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 400;
/// On an idle pod, a stage has time for this many of the longest replies. Load makes them several times slower.
const REPLIES_IN_A_STAGE: f64 = 5.0;
/// The part of a prompt that is shared, to land in each quarter of the prefix score.
const SHARED_PARTS: [f64; 4] = [0.1, 0.4, 0.65, 0.9];
/// So many prefixes that hardly any comes twice.
const COLD_GROUPS: u32 = 100_000;
/// Lengths are uniform, from this part of their limit up to it.
const SHORTEST_PART: f64 = 0.25;
const MEAN_PART: f64 = f64::midpoint(SHORTEST_PART, 1.0);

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

    fn stages(&self) -> &[StageReport] {
        self.run.status.as_ref().map_or(&[], |status| &status.report.stages)
    }

    /// What a pod's batch held, if a queue stood behind it. The burst that starts a stage queues on any pod.
    fn full_batch(&self) -> Option<u32> {
        let situations = || self.samples.iter().map(|sample| sample.situation);
        let most = situations().map(|it| it.num_request_running).max()?;
        let fullest = situations().filter(|it| it.num_request_running == most);
        let mut queues: Vec<_> = fullest.map(|it| it.num_request_waiting).collect();
        queues.sort_unstable();
        queues.get(queues.len() / 2).filter(|queue| **queue > 0).map(|queue| most.saturating_sub(*queue))
    }

    /// How much longer a pod takes to prefill `uncached` tokens than it took for a prompt of this round.
    fn extra_prefill_ms(&self, uncached: f64) -> Option<f64> {
        let before = self.samples.iter().map(|sample| Feature::EffectiveInputTokens.of(&sample.situation));
        let ratio = uncached / before.mean().max(1.0);
        Some(self.stages().first()?.summary.ttft_ms?.p50 * (ratio - 1.0).max(0.0))
    }
}

/// The limits of a round's lengths, and how many prefixes it has.
struct Shape {
    prefix: f64,
    question: f64,
    reply: f64,
    groups: u32,
}

impl Shape {
    fn mean_uncached_tokens(&self) -> f64 {
        let missed_prefix = if self.groups == COLD_GROUPS { self.prefix } else { 0.0 };
        (missed_prefix + self.question) * MEAN_PART
    }

    fn workload(&self) -> Value {
        let [prefix, question, reply] = [self.prefix, self.question, self.reply].map(|most| {
            let [min, max] = [most * SHORTEST_PART, most].map(|tokens| tokens.max(2.0) as u32);
            json!({"distribution": "Uniform", "min": min, "max": max})
        });
        json!({"sharedPrefix": {
            "groups": self.groups, "prefixTokens": prefix, "questionTokens": question, "outputTokens": reply,
        }})
    }
}

/// What the next round is planned from.
struct Sweep<'a> {
    done: &'a [Round],
    /// Without the first round, whose many light requests would make its prompts look well covered.
    seen: Vec<Situation>,
    pods: f64,
    stage_ms: f64,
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
    let seen = done.iter().skip(1).flat_map(|round| &round.samples).map(|sample| sample.situation).collect();
    let sweep = Sweep { done, seen, pods: endpoints.max(1) as f64, stage_ms: (length / STAGES).as_millis() as f64 };
    let shape = sweep.shape(calibration);
    run_spec(spec, shape.workload(), sweep.stages(&shape))
}

impl Sweep<'_> {
    fn shape(&self, calibration: &Calibration) -> Shape {
        let limit = self.longest_prompt(calibration.max_input_tokens);
        let top_of = |octave: usize| limit / f64::from(8 >> octave);
        let octave_of =
            |it: &Situation| (0..3).filter(|&below| f64::from(it.input_token_length) > top_of(below)).count();
        let thinnest_quarter = self.thinnest(4, |it| bucket(it)[2].into());
        let (octave, quarter) = match self.done.len() {
            // Nothing is known yet of the server's speed or context, so this is cheap: short prompts, mostly cached.
            0 => (1, 3),
            // The other extreme. No later round says how slow a prefill can be, and the budget may allow none.
            1 => (3, 0),
            _ if self.wants_full_kv_cache() => (3, thinnest_quarter),
            _ => (self.thinnest(4, octave_of), thinnest_quarter),
        };
        let prefix = top_of(octave) * SHARED_PARTS[quarter];
        let groups = if quarter == 0 { COLD_GROUPS } else { self.warm_groups() };
        let reply =
            self.affordable_reply().min(calibration.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS).into());
        Shape { prefix, question: top_of(octave) - prefix, reply, groups }
    }

    /// Long prompts fill the cache, but they give few samples, so they get every other round at most for that.
    fn wants_full_kv_cache(&self) -> bool {
        !self.done.len().is_multiple_of(2) && self.thinnest(2, |it| usize::from(it.kv_cache_percentage >= 0.5)) == 1
    }

    /// A server that has refused requests is taken to have a context that ends near the longest prompt that it took.
    fn longest_prompt(&self, limit: u32) -> f64 {
        let mut summaries = self.done.iter().filter_map(|round| round.run.status.as_ref()?.report.summary.as_ref());
        let has_refused = summaries.any(|summary| summary.failures.contains_key("http4xx"));
        let taken = self.done.iter().flat_map(|round| &round.samples).map(|it| it.situation.input_token_length);
        let longest_taken = taken.max().filter(|_| has_refused);
        longest_taken.map_or(limit, |taken| taken.min(limit)).into()
    }

    /// Each group's first visit to a pod is a miss, and even the lightest stage has to see hits.
    fn warm_groups(&self) -> u32 {
        let requests = self.done.last().and_then(|round| Some(round.stages().first()?.summary.requests.sent));
        (requests.unwrap_or(0) as f64 / self.pods / 4.0).clamp(2.0, 1000.0) as u32
    }

    /// Short replies would give more samples, but of a pod that does little but prefill. Its TPOT is several times that
    /// of ordinary traffic, its queue moves faster, and no feature tells the two apart.
    fn affordable_reply(&self) -> f64 {
        let idle_tpots = self.done.iter().filter_map(|round| Some(round.stages().first()?.summary.tpot_ms?.p50));
        idle_tpots.reduce(f64::min).map_or(SHORT_REPLY, |ms| (self.stage_ms / REPLIES_IN_A_STAGE / ms).max(SHORT_REPLY))
    }

    fn stages(&self, shape: &Shape) -> Value {
        let top = self.top_concurrency(shape).unwrap_or(FIRST_CONCURRENCY);
        let duration = Span(Duration::from_millis(self.stage_ms as u64));
        let stage = |step: u32| {
            let for_each_pod = top.powf(f64::from(step) / f64::from(STAGES - 1)).max(f64::from(step + 1)).round();
            json!({"concurrency": (for_each_pod * self.pods).min(100_000.0) as u32, "duration": duration})
        };
        (0..STAGES).map(stage).collect()
    }

    /// For each pod. `None` if no round has shown what one can take.
    fn top_concurrency(&self, shape: &Shape) -> Option<f64> {
        let last = self.done.last()?;
        let heaviest = last.stages().last()?;
        let before = f64::from(heaviest.concurrency?) / self.pods;
        // More would make replies outlast their stage, and the round its time. A pod's prefills wait for each other.
        let extra_ms = last.extra_prefill_ms(shape.mean_uncached_tokens()).unwrap_or(0.0);
        let [ttft, tpot] = [heaviest.summary.ttft_ms, heaviest.summary.tpot_ms].map(|ms| ms.map(|ms| ms.p50));
        let e2e = ttft.map(|ttft| ttft + tpot.unwrap_or(0.0) * shape.reply * MEAN_PART);
        let affordable = e2e.map_or(before, |e2e| self.stage_ms / (e2e / before + extra_ms));
        let wanted = last.full_batch().map_or(before * 4.0, |batch| f64::from(batch) + self.thinnest_queue());
        Some(wanted.min(affordable).clamp(STAGES.into(), MAX_CONCURRENCY))
    }

    fn thinnest_queue(&self) -> f64 {
        let band = self.thinnest(QUEUE_BANDS.len() + 1, |it| bucket(it)[0].into());
        QUEUE_BANDS.get(band).map_or(24, |depth| depth + 1).into()
    }

    /// The band with the fewest samples, and of equals the highest.
    fn thinnest(&self, bands: usize, band_of: impl Fn(&Situation) -> usize) -> usize {
        (0..bands).rev().min_by_key(|band| self.seen.iter().filter(|it| band_of(it) == *band).count()).unwrap_or(0)
    }
}

/// A run of the model's target that calls each pod directly, which is what gives samples.
pub fn run_spec(spec: &LatencyModelSpec, workload: Value, stages: Value) -> Option<BenchmarkRunSpec> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api;

    /// The most prefix, question and reply tokens, the top concurrency, and the groups.
    type Plan = ([u32; 3], u32, u32);
    /// A length, a prefix score, and the requests running and waiting.
    type State = (u32, f64, u32, u32);

    const IDLE: State = (100, 0.0, 0, 0);

    /// A round that put eight requests on each of two pods.
    fn round(states: &[State], [ttft_ms, tpot_ms]: [u32; 2], failures: Value) -> Round {
        let latency = |p50: u32| json!({"mean": 0, "p50": p50, "p90": 0, "p95": 0, "p99": 0, "max": 0});
        let summary = json!({
            "requests": {"sent": 40, "succeeded": 0, "failed": 0, "good": 0}, "failures": failures,
            "ttftMs": latency(ttft_ms), "tpotMs": latency(tpot_ms),
        });
        let mut run = BenchmarkRun::new("r", run_spec(&spec(json!({})), json!({}), json!([])).unwrap());
        let status = json!({"summary": summary, "stages": [{"concurrency": 16, "summary": summary, "models": []}]});
        run.status = Some(serde_json::from_value(status).unwrap());
        let sample = |&(input_token_length, prefix_cache_score, num_request_running, num_request_waiting): &State| {
            let load = Situation { num_request_waiting, num_request_running, ..<_>::default() };
            let situation = Situation { input_token_length, prefix_cache_score, ..load };
            Sample { situation, actual_ttft_ms: 1.0, actual_tpot_ms: 1.0, timestamp: None }
        };
        Round { run, samples: states.iter().map(sample).collect() }
    }

    fn quick(states: &[State]) -> Round {
        round(states, [0, 5], json!({}))
    }

    fn spec(calibration: Value) -> LatencyModelSpec {
        let spec = json!({"target": {"inferencePool": {"name": "p"}}, "sources": {"calibration": calibration}});
        serde_json::from_value(spec).unwrap()
    }

    fn plan_with(calibration: Value, done: &[Round]) -> Option<Plan> {
        let spec = spec(calibration);
        let run = BenchmarkRun::new("r", next(&spec, spec.sources.calibration.as_ref().unwrap(), 2, done)?);
        let valid = api::parse::<BenchmarkRun>(&json!(run)).unwrap().spec;
        let shared = valid.workload.shared_prefix.unwrap();
        let most = [shared.prefix_tokens, shared.question_tokens, shared.output_tokens].map(|it| it.max.unwrap());
        Some((most, valid.load.stages.last().unwrap().concurrency.unwrap(), shared.groups))
    }

    fn plan(done: &[Round]) -> Plan {
        plan_with(json!({}), done).unwrap()
    }

    #[test]
    fn any_budget_of_two_rounds_sees_short_cached_prompts_and_long_cold_ones_whatever_the_first_saw() {
        for (budget, reply) in [("12s", 60), ("35s", 60), ("10m", 400), ("8h", 400)] {
            let plan = |done: &[Round]| plan_with(json!({"budget": budget}), done).unwrap();
            assert_eq!(plan(&[]), ([921, 102, 16], 16, 2));
            for states in [&[(900, 0.0, 0, 0), (900, 0.9, 0, 0)][..], &[(4000, 0.0, 9, 3)], &[]] {
                let (lengths, _, groups) = plan(&[quick(states)]);
                assert_eq!((lengths, groups), ([409, 3686, reply], COLD_GROUPS), "{budget} after {states:?}");
            }
        }
    }

    #[test]
    fn later_rounds_aim_at_the_thinnest_states_and_every_other_at_a_full_kv_cache() {
        let after = |rounds, states: &[State]| plan(&vec![quick(states); rounds]);
        // Each pod gets 20 requests in the lightest stage, so it sees each of five prefixes four times.
        assert_eq!(after(2, &[IDLE]), ([3686, 409, 400], 64, 5));
        let all_but_one = [(100, 0.9, 6, 0), (2000, 0.6, 7, 1), (4000, 0.3, 14, 8), (4000, 0.3, 36, 30)];
        assert_eq!(after(2, &all_but_one), ([102, 921, 400], 24, COLD_GROUPS));
        assert_eq!(after(3, &all_but_one), ([409, 3686, 400], 24, COLD_GROUPS));
    }

    #[test]
    fn the_light_first_round_covers_no_state() {
        let later = quick(&[(100, 0.0, 0, 0), (2000, 0.3, 0, 0), (4000, 0.6, 0, 0)]);
        assert_eq!(plan(&[quick(&[(900, 0.9, 0, 0); 50]), later]).0, [921, 102, 400]);
    }

    #[test]
    fn replies_are_as_long_as_allowed_unless_a_stage_has_no_time_for_them() {
        for (calibration, idle_tpot_ms, expected) in [
            (json!({}), 5, 400),
            (json!({}), 0, 400),
            (json!({}), 50, 75),
            (json!({}), 5000, 16),
            (json!({"budget": "8h"}), 50, 400),
            (json!({"maxOutputTokens": 2000}), 5, 750),
            (json!({"maxOutputTokens": 32}), 5, 32),
            (json!({"maxOutputTokens": 2}), 5000, 2),
        ] {
            for rounds in 1..7 {
                let done = vec![round(&[IDLE], [0, idle_tpot_ms], json!({})); rounds];
                let ([.., reply], ..) = plan_with(calibration.clone(), &done).unwrap();
                assert_eq!(reply, expected, "{calibration} after {rounds} rounds at {idle_tpot_ms} ms");
            }
        }
        assert_eq!(plan_with(json!({"maxOutputTokens": 2}), &[]).unwrap().0[2], 2);
    }

    #[test]
    fn load_grows_until_a_queue_stands_in_the_latest_round() {
        let top = |rounds: &[&[State]]| plan(&Vec::from_iter(rounds.iter().map(|states| quick(states)))).1;
        let [burst, unqueued, queued] = [(5, 4), (7, 0), (7, 5)].map(|(running, waiting)| (100, 0.0, running, waiting));
        assert_eq!(top(&[&[burst, unqueued]]), 64);
        assert_eq!(top(&[&[queued, unqueued, unqueued]]), 64);
        assert_eq!(top(&[&[queued], &[unqueued]]), 64);
        // A batch of two, and the deepest queue.
        assert_eq!(top(&[&[queued, queued, unqueued]]), 2 * (2 + 24));
    }

    #[test]
    fn dearer_requests_get_no_more_concurrency_than_a_stage_has_time_for() {
        let top = |state, latencies| plan(&[round(&[state], latencies, json!({}))]).1;
        assert_eq!(top((2560, 0.0, 0, 0), [200, 5]), 64);
        assert_eq!(top((1280, 0.9, 0, 0), [10, 5]), 64);
        // Twenty times the prefill takes 1.9 s more, and a pod has time for nine of those in 18.75 s.
        assert_eq!(top((1280, 0.9, 0, 0), [100, 5]), 18);
        assert_eq!(top((1280, 0.9, 0, 0), [10_000, 5]), 2 * STAGES);
        // Eight replies of ten tokens took 10 s, so fifteen fit.
        assert_eq!(top((2560, 0.0, 0, 0), [0, 1000]), 30);
    }

    #[test]
    fn prompts_keep_under_those_refused_and_two_rounds_without_samples_are_the_end() {
        assert_eq!(plan(&[round(&[(900, 0.0, 0, 0)], [0, 5], json!({"http4xx": 1}))]).0, [90, 810, 400]);
        assert_eq!(plan_with(json!({}), &[quick(&[]), quick(&[])]), None);
    }

    #[test]
    fn defaults_add_nothing_to_what_a_stored_calibrations_id_is_made_of() {
        let stored = json!({"budget": "10m", "maxInputTokens": 4096});
        assert_eq!(json!(spec(json!({})).sources.calibration), stored);
    }
}
