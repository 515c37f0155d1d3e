use serde_json::{Value, json};

use super::*;
use crate::{
    api::{self, BenchmarkRun, LatencyModelSpec},
    measure::Sample,
};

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
    let stages = serde_json::from_value(json!([{"concurrency": 16, "summary": summary, "models": []}])).unwrap();
    let sample = |&(input_token_length, prefix_cache_score, num_request_running, num_request_waiting): &State| {
        let load = Situation { num_request_waiting, num_request_running, ..<_>::default() };
        let situation = Situation { input_token_length, prefix_cache_score, ..load };
        Sample { situation, actual_ttft_ms: 1.0, actual_tpot_ms: 1.0, timestamp: None }
    };
    Round { duration: Duration::ZERO, stages, samples: states.iter().map(sample).collect() }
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
    let load = next_round(spec.sources.calibration.as_ref().unwrap(), 2, done)?;
    let run = BenchmarkRun::new("r", load.into_spec(spec.target.as_ref().unwrap(), &spec));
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
