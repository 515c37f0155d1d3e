use std::iter::zip;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{assert_near, closed_loop, sent};
use crate::{
    base::Seed,
    engine::{KnownLimits, Latency, Run, Sent, Simulated, in_words},
    testing::engine,
};

fn latencies(changes: Value, run: &Run) -> Vec<Latency> {
    engine(changes).predict(run).unwrap().iter().map(|it| it.latency.unwrap()).collect()
}

fn open_loop(requests: impl IntoIterator<Item = Sent>) -> Run {
    Run { requests: requests.into_iter().collect(), ..Run::default() }
}

#[test]
fn a_lone_request_takes_the_sum_of_its_steps() {
    let changes = json!({"context": 0.001, "attention": 1e-5});
    let [Latency { ttft_ms, e2e_ms }] = latencies(changes, &open_loop([sent(7.0, 5000, 1001)]))[..] else { panic!() };
    assert_near(ttft_ms, 2.0 + 3.0 * 5.0 + 5000.0 * 0.04 + 1e-5 * 5000.0 * 5000.0 / 2.0, 0.02);
    assert_near(e2e_ms - ttft_ms, 1000.0 * (5.1 + 0.001 * 5500.5), 0.001);
}

#[test]
fn a_request_that_comes_while_steps_are_jumped_over_waits_for_only_one() {
    for arrival_s in [0.1, 0.777, 3.0] {
        let run = open_loop([sent(0.0, 10, 1000), sent(arrival_s, 100, 1)]);
        let waited = latencies(json!({"context": 0.001}), &run)[1].ttft_ms - (2.0 + 5.1 + 4.0);
        assert!((-0.3..7.0).contains(&waited), "{arrival_s}: {waited}");
    }
}

#[test]
fn a_burst_waits_for_the_front_end_and_a_spread_load_does_not() {
    let worst = |gap_s: f64| {
        let run = open_loop((0..40).map(|index| sent(f64::from(index) * gap_s, 1, 1)));
        latencies(json!({"frontRequest": 3}), &run).iter().map(|it| it.ttft_ms).fold(0.0, f64::max)
    };
    assert_near(worst(0.0), 2.0 + 40.0 * 3.0 + 5.0 + 1.6, 0.1);
    assert!(worst(0.1) < 12.0);
}

#[test]
fn a_closed_loop_opens_its_slots_in_turn_and_then_sends_at_each_end() {
    let run = Run { opening_gap_ms: Some(2.0), ..closed_loop(3, 30, 100, 20) };
    let predicted = engine(json!({})).predict(&run).unwrap();
    let mut ends = Vec::from_iter(predicted.iter().map(|it| it.arrival_s + it.latency.unwrap().e2e_ms / 1000.0));
    ends.sort_by(f64::total_cmp);
    let sends = [0.0, 0.002, 0.004].into_iter().chain(ends);
    assert!(zip(&predicted, sends).all(|(it, send)| (it.arrival_s - send).abs() < 1e-9), "{predicted:?}");
}

#[test]
fn the_order_of_the_rows_changes_nothing_but_the_order_of_the_answers() {
    let requests = Vec::from_iter((0..20).map(|index| sent(1e9 + f64::from(index) / 64.0, 100 + 50 * index, 10)));
    let backwards = latencies(json!({}), &open_loop(requests.iter().rev().copied()));
    assert_eq!(latencies(json!({}), &open_loop(requests)), Vec::from_iter(backwards.into_iter().rev()));
}

#[test]
fn a_client_that_gives_up_frees_its_seat() {
    let limits = KnownLimits { max_num_seqs: Some(1), ..KnownLimits::default() };
    let run = Run { limits, timeout_ms: Some(100.0), ..open_loop([sent(0.0, 10, 1000), sent(0.09, 10, 2)]) };
    let [first, second] = engine(json!({})).predict(&run).unwrap()[..] else { panic!() };
    assert!(first.latency.is_none() && (17.0..24.0).contains(&second.latency.unwrap().ttft_ms), "{second:?}");
    // One reply, in about 115 ms.
    let words = in_words(&run, &[first, second]);
    assert!(words.contains("throughput 8.") && words.ends_with("1 of 2 requests time out"), "{words}");
}

#[test]
fn a_load_far_from_all_that_was_seen_is_doubted() {
    let mut engine = engine(json!({}));
    engine.limits.kv_cache_tokens = None;
    engine.ranges = serde_json::from_value(json!({
        "inputTokens": [1, 1000], "uncachedTokens": [1, 300], "outputTokens": [1, 30], "batch": [4, 8], "heldTokens": [1, 2000]
    }))
    .unwrap();
    for (run, expected) in [
        (closed_loop(4, 20, 200, 20), &[][..]),
        (closed_loop(1, 20, 200, 20), &["none under 4"]),
        (closed_loop(2, 20, 500, 20), &["uncached tokens in a prompt"]),
        (closed_loop(4, 20, 200, 90), &["tokens in a reply"]),
        (closed_loop(30, 60, 200, 20), &["requests in a batch", "size of the KV cache is not known"]),
    ] {
        let doubts = engine.doubts(&run, &engine.predict(&run).unwrap());
        let is_right = doubts.len() == expected.len() && zip(&doubts, expected).all(|(it, words)| it.contains(words));
        assert!(is_right, "{}: {doubts:?}", run.name);
    }
}

proptest! {
    #[test]
    fn every_prediction_is_finite_and_in_order_whatever_the_costs(
        costs in prop::array::uniform11(prop_oneof![Just(0.0), 1e-9..1e-3, 0.01..50.0, Just(8e7)]),
        rows in prop::collection::vec((0.0..5.0, 1..400_u32, 1..99_u32, 0..=100_u32, 0..500_u32), 1..25),
        concurrency in prop::option::of(1..40_u32),
        (seqs, tokens, size, is_async) in (1..20_u32, 1..600_u32, 500..3000_u32, any::<bool>()),
    ) {
        let names = engine(json!({})).costs.named().map(|(name, _)| name).collect::<Vec<_>>();
        let engine = engine(Value::from_iter(zip(names, costs)));
        prop_assume!(engine.check().is_ok());
        let request = |(at, input, output, cached, shared_tokens)| {
            Sent { cached_tokens: input * cached / 100, shared_tokens, ..sent(at, input, output) }
        };
        let [max_num_seqs, max_num_batched_tokens, kv_cache_tokens] = [seqs, tokens, size].map(Some);
        let limits = KnownLimits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling: Some(is_async) };
        let run = Run { concurrency, limits, ..open_loop(rows.into_iter().map(request)) };
        for Simulated { arrival_s, latency, .. } in engine.simulate(&run, Seed(0)).unwrap() {
            let Latency { ttft_ms, e2e_ms } = latency.unwrap();
            prop_assert!(arrival_s >= 0.0 && 0.0 <= ttft_ms && ttft_ms <= e2e_ms && (arrival_s + e2e_ms).is_finite());
        }
    }
}
