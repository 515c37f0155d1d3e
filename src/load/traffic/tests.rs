use serde_json::{Value, json};

use super::*;
use crate::{
    measure::Situation,
    testing::{engine, spec},
};

fn rehearsed(changes: Value, pods: usize, rows: &str) -> anyhow::Result<Traffic> {
    let spec = &spec(changes);
    let file = (!rows.is_empty()).then(|| WorkloadFile::read(rows.as_bytes(), spec).unwrap());
    TrafficSpec { name: "run", spec, pods, file, tokenizer: None }.rehearse(&engine(json!({})))
}

fn mean(traffic: &Traffic, of: impl Fn(&Situation) -> f64) -> f64 {
    let total = |of: &dyn Fn(&Situation) -> f64| {
        traffic.samples.iter().map(|(it, weight)| of(&it.situation) * weight).sum::<f64>()
    };
    total(&of) / total(&|_| 1.0)
}

#[test]
fn a_pod_gets_its_share_of_each_stage_and_the_warm_up_is_not_counted() {
    // A request takes some 28 ms alone, and 30 ms beside three others. Replies of one length would end together.
    let workload = json!({"random": {"inputTokens": {"mean": 10}, "outputTokens": {"mean": 5, "stdDev": 2}}});
    for (load, pods, running) in [
        (json!({"stages": [{"rate": 400, "duration": "1h"}]}), 4, 3.1),
        (json!({"stages": [{"rate": 10, "requests": 500}], "arrival": "Constant"}), 1, 0.0),
        (json!({"stages": [{"concurrency": 8, "duration": "10s"}]}), 2, 3.0),
        (
            json!({"stages": [{"concurrency": 5, "requests": 1e6 as u32}, {"concurrency": 1, "requests": 3e6 as u32}]}),
            1,
            1.0,
        ),
        (
            json!({"stages": [{"concurrency": 1, "duration": "4s"}, {"concurrency": 4, "duration": "1s"}], "warmup": "9s"}),
            1,
            1.4,
        ),
    ] {
        let found = mean(&rehearsed(json!({"load": load, "workload": workload}), pods, "").unwrap(), |it| {
            it.num_request_running.into()
        });
        assert!((found - running).abs() <= 0.12 * running, "{load}: {found}");
    }
}

#[test]
fn a_long_stage_that_is_cut_short_still_has_its_steady_load() {
    // A step takes 5 ms, and 0.1 ms more for each of the 50 requests that this rate then keeps in flight.
    let workload = json!({"random": {"inputTokens": {"mean": 10}, "outputTokens": {"mean": 5000}}});
    let load = json!({"stages": vec![json!({"rate": 1, "duration": "1h"}); 20], "requestTimeout": "1h"});
    let traffic = rehearsed(json!({"load": load, "workload": workload}), 1, "").unwrap();
    let running = mean(&traffic, |it| it.num_request_running.into());
    assert!((45.0..53.0).contains(&running), "{running}");
}

#[test]
fn each_group_s_prefix_takes_its_own_room_and_without_a_cache_none_is_shared() {
    let stored = |groups: u32, lacks_prefix_cache| {
        let lengths = [256, 2, 20].map(|mean| json!({"mean": mean}));
        let shared = json!({"groups": groups, "prefixTokens": lengths[0], "questionTokens": lengths[1], "outputTokens": lengths[2]});
        let load = json!({"stages": [{"concurrency": 33, "requests": 200}]});
        let (spec, mut engine) =
            (&spec(json!({"workload": {"sharedPrefix": shared}, "load": load})), engine(json!({})));
        engine.lacks_prefix_cache = lacks_prefix_cache;
        let mut traffic = TrafficSpec { name: "", spec, pods: 1, file: None, tokenizer: None };
        let pod = traffic.pod(&engine).unwrap();
        let played = pod.play(&traffic.workload(&pod, 0).unwrap(), 0, &[]).unwrap();
        played[0].requests[100..].iter().map(|it| it.sample.situation.kv_cache_percentage).fold(0.0, f64::max)
    };
    let [one, eight, uncached] = [stored(1, false), stored(8, false), stored(1, true)];
    assert!(one * 1.4 < eight && eight * 2.0 < uncached, "{one} {eight} {uncached}");
}

#[test]
fn a_cached_prefix_and_a_session_s_history_are_hits_for_the_gateway_and_for_the_engine() {
    let shared = |groups: u32, turns: u32| {
        let lengths = [256, 2, 2].map(|mean| json!({"mean": mean}));
        let shared = json!({"groups": groups, "turns": turns, "prefixTokens": lengths[0], "questionTokens": lengths[1], "outputTokens": lengths[2]});
        let spec = &spec(
            json!({"workload": {"sharedPrefix": shared}, "load": {"stages": [{"concurrency": 1, "requests": 60}]}}),
        );
        let (mut traffic, engine) =
            (TrafficSpec { name: "", spec, pods: 1, file: None, tokenizer: None }, engine(json!({})));
        let pod = traffic.pod(&engine).unwrap();
        let workload = traffic.workload(&pod, 0).unwrap();
        let played = (0..PASSES).fold(Vec::new(), |before, _| pod.play(&workload, 0, &before).unwrap());
        let hits = played[0].requests.iter().filter(|it| it.sample.situation.prefix_cache_score > 0.5);
        // A cold prefix takes 10 ms more.
        assert!(
            played[0]
                .requests
                .iter()
                .all(|it| (it.sample.situation.prefix_cache_score > 0.5) == (it.sample.actual_ttft_ms < 12.0))
        );
        hits.count()
    };
    assert_eq!([shared(2, 1), shared(100_000, 1), shared(100_000, 3)], [58, 0, 40]);
}

#[test]
fn files_give_their_own_lengths_and_times() {
    let trace = json!({"workload": {"trace": {"file": {"path": "rows"}, "timeUnit": "ms"}}, "load": {}});
    let pairs = (0..200)
        .map(|row| format!("{{\"timestamp\": {}, \"input_length\": 10, \"output_length\": 5}}\n", row / 2 * 1000));
    let traffic = rehearsed(trace, 1, &String::from_iter(pairs)).unwrap();
    assert_eq!(mean(&traffic, |it| it.num_request_running.into()), 0.5);

    let dataset = json!({"workload": {"dataset": {"file": {"path": "rows"}}}});
    let traffic =
        rehearsed(dataset, 1, &json!({"prompt": "word ".repeat(40), "output_tokens": 3}).to_string()).unwrap();
    assert!((53.0..57.0).contains(&mean(&traffic, |it| it.input_token_length.into())));
}

#[test]
fn what_cannot_be_simulated_is_refused_by_name() {
    let stages = json!([{"rate": 200, "requests": 1000}]);
    for (changes, rows, cause) in [
        (json!({"load": {"search": {"minRate": 1, "maxRate": 2}}}), "", "load.search"),
        (json!({"load": {"stages": [{"concurrency": 100_000, "duration": "1m"}]}}), "", "too high to simulate"),
        (json!({"load": {"stages": [{"rate": 50, "requests": 1}], "warmup": "10m"}}), "", "too few requests"),
        (json!({"load": {"stages": stages, "maxInFlight": 4}}), "", "load.maxInFlight"),
        (json!({"load": {"stages": stages, "requestTimeout": "1ms"}}), "", "load.requestTimeout"),
        (
            json!({"target": {"url": "http://server", "contextTokens": 12}}),
            "",
            "stage 1: 10 input and 5 output tokens do not fit",
        ),
        (
            json!({"workload": {"dataset": {"file": {"path": "rows"}}}}),
            "{\"prompt\": \"hi\"}",
            "workload.dataset.outputTokens",
        ),
    ] {
        let error = format!("{:#}", rehearsed(changes, 1, rows).err().unwrap());
        assert!(error.contains(cause), "{error}");
    }
}
