use std::io::Write;

use serde_json::{Value, json};

use crate::{
    api::{Cause, Outcome, ReplicaPlan, Report, Routing},
    engine::{EngineModel, Limits},
    run::{Forecaster, InputKind, RunInputs, Sources},
    testing::{engine, spec},
};

fn random(input: u32, output: u32) -> Value {
    let length = |mean: u32| json!({"mean": mean, "stdDev": mean / 4, "min": mean / 2, "max": mean * 3 / 2});
    json!({"random": {"inputTokens": length(input), "outputTokens": length(output)}})
}

fn shared(groups: u32, turns: u32) -> Value {
    let (prefix, question, reply) = (json!({"mean": 2000}), json!({"mean": 100}), json!({"mean": 20}));
    json!({"sharedPrefix": {"groups": groups, "prefixTokens": prefix, "questionTokens": question, "outputTokens": reply, "turns": turns}})
}

fn at(rate: f64, workload: Value, slo: Value) -> Value {
    json!({"workload": workload, "load": {"stages": [{"rate": rate, "duration": "10s"}]}, "slo": slo})
}

fn limited(max_num_seqs: u32, kv_cache_tokens: u32) -> EngineModel {
    let mut engine = engine(json!({}));
    engine.limits = Limits { max_num_seqs, kv_cache_tokens: Some(kv_cache_tokens), ..engine.limits };
    engine
}

fn forecaster<'a>(changes: &Value, file: &str, engine: &'a EngineModel, routing: Routing) -> Forecaster<'a> {
    let (spec, mut data) = (spec(changes.clone()), tempfile::NamedTempFile::new().unwrap());
    data.write_all(file.as_bytes()).unwrap();
    let files = Vec::from_iter((!file.is_empty()).then(|| (InputKind::Workload, data.path().into())));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let inputs = runtime.block_on(RunInputs::load(&spec, &Sources { files, ..Sources::default() })).unwrap();
    Forecaster::new(&spec, inputs, engine, routing).unwrap()
}

fn forecast(changes: &Value, engine: &EngineModel, replicas: u32) -> Report {
    forecaster(changes, "", engine, Routing::Random).report(replicas).unwrap()
}

fn plan(changes: &Value, engine: &EngineModel) -> ReplicaPlan {
    forecaster(changes, "", engine, Routing::Random).plan(Some(3.6)).unwrap()
}

#[test]
fn a_lone_request_takes_what_the_engine_says_under_any_kind_of_load() {
    let workload = json!({"random": {"inputTokens": {"mean": 1000}, "outputTokens": {"mean": 11}}});
    let stages =
        json!([{"concurrency": 1, "requests": 20}, {"concurrency": 1, "duration": "2s"}, {"rate": 2, "requests": 20}]);
    let report = forecast(
        &json!({"workload": workload, "load": {"arrival": "Constant", "stages": stages}}),
        &engine(json!({})),
        3,
    );
    for stage in &report.stages {
        let (ttft, tpot) = (stage.summary.ttft_ms.unwrap(), stage.summary.tpot_ms.unwrap());
        assert!((46.0..48.0).contains(&ttft.p50) && (5.0..5.2).contains(&tpot.p50), "{ttft:?} {tpot:?}");
        assert!((20..=21).contains(&stage.summary.requests.succeeded), "{:?}", stage.summary.requests);
    }
    assert!(report.message.unwrap().starts_with("forecast: ") && report.samples.is_none());
    let band = report.forecast.unwrap();
    assert!(band.faster.ttft_p95_ms < Some(46.0) && band.slower.ttft_p95_ms > Some(48.0), "{band:?}");
}

#[test]
fn a_closed_loop_keeps_its_concurrency_over_all_replicas() {
    let load = json!({"workload": random(200, 50), "load": {"stages": [{"concurrency": 24, "duration": "10s"}]}});
    for routing in [Routing::Random, Routing::LeastLoaded, Routing::PrefixAware] {
        let summary = forecaster(&load, "", &engine(json!({})), routing).report(4).unwrap().summary.unwrap();
        let in_flight = summary.throughput.unwrap().requests_per_second * summary.e2e_ms.unwrap().mean / 1000.0;
        assert!((23.0..24.1).contains(&in_flight), "{routing}: {in_flight}");
    }
}

#[test]
fn routing_by_load_shortens_the_tail_and_routing_by_prefix_keeps_the_cache() {
    let summary =
        |changes: &Value, engine, routing| forecaster(changes, "", engine, routing).report(4).unwrap().summary.unwrap();
    let (seats, load) = (limited(2, 100_000), at(22.0, random(100, 50), json!({})));
    let [random, least] =
        [Routing::Random, Routing::LeastLoaded].map(|it| summary(&load, &seats, it).ttft_ms.unwrap().p95);
    assert!(least < random / 2.0, "{least} {random}");

    let cache = limited(256, 20_000);
    for workload in [shared(24, 1), shared(400, 4)] {
        let load = at(30.0, workload, json!({}));
        let hits = |routing| summary(&load, &cache, routing).tokens.unwrap().cached_percent.unwrap();
        assert!(
            hits(Routing::Random) < 45.0 && hits(Routing::PrefixAware) > 60.0,
            "{} {}",
            hits(Routing::Random),
            hits(Routing::PrefixAware)
        );
    }
}

#[test]
fn what_would_fail_or_stop_a_real_run_does_so_in_a_forecast() {
    for (load, input, outcome, failure) in [
        (json!({"requestTimeout": "1s"}), 100, Outcome::SloMissed, "timeout"),
        (json!({"maxInFlight": 3}), 100, Outcome::SloMissed, "skipped"),
        (json!({}), 9000, Outcome::SloMissed, "http4xx"),
        (json!({"abortOn": {"errorPercent": 50}}), 9000, Outcome::Aborted, "http4xx"),
        (json!({"abortOn": {"waitingRequests": 5}, "requestTimeout": "2s"}), 100, Outcome::Aborted, "timeout"),
    ] {
        let mut changes = at(10.0, random(input, 50), json!({}));
        changes["load"].as_object_mut().unwrap().extend(load.as_object().unwrap().clone());
        let report = forecast(&changes, &limited(1, 4000), 1);
        assert_eq!(
            (report.outcome, report.failure_examples.keys().next()),
            (Some(outcome), Some(&failure.into())),
            "{load}"
        );
    }
}

#[test]
fn a_search_finds_the_capacity_and_what_limits_it() {
    let search = json!({"minRate": 1, "maxRate": 40, "stepDuration": "20s"});
    let report = forecast(
        &json!({"workload": random(100, 50), "load": {"search": search}, "slo": {"ttft": "1s"}}),
        &limited(4, 100_000),
        1,
    );
    // Four seats, and about 0.29 s for a reply.
    assert!((9.0..14.0).contains(&report.capacity.unwrap().rate.unwrap()), "{:?}", report.message);
    assert_eq!((report.outcome, report.diagnosis[0].cause), (Some(Outcome::SloMet), Cause::BatchLimit));
}

#[test]
fn a_forecast_warns_past_the_fitted_ranges_and_near_its_verdicts_edge() {
    let mut engine = engine(json!({}));
    engine.ranges.input_tokens = [10, 400];
    let workload = json!({"random": {"inputTokens": {"mean": 1000}, "outputTokens": {"mean": 1}}});
    let changes = json!({"workload": workload, "load": {"stages": [{"concurrency": 1, "requests": 90}]}, "slo": {"ttft": "49ms"}});
    let warnings = forecast(&changes, &engine, 1).warnings.join("; ");
    assert!(
        warnings.contains("up to 1000 tokens in a prompt") && warnings.contains("could end as SloMissed"),
        "{warnings}"
    );
}

#[test]
fn each_staged_cause_comes_first_nine_times_in_ten_and_a_pass_has_none() {
    let (roomy, ttft) = (engine(json!({})), json!({"ttft": "300ms"}));
    for (cause, engine, rate, workload, slo) in [
        (Cause::BatchLimit, limited(2, 262_144), 8.0, random(300, 50), ttft.clone()),
        (Cause::BatchLimit, limited(16, 262_144), 24.0, random(100, 120), ttft.clone()),
        (Cause::KvCacheFull, limited(256, 1800), 6.0, random(1000, 50), ttft.clone()),
        (Cause::KvCacheFull, limited(256, 4000), 18.0, random(300, 150), ttft.clone()),
        (Cause::ComputeBound, roomy.clone(), 9.0, random(3000, 20), ttft.clone()),
        (Cause::ComputeBound, engine(json!({"decodeSeq": 1.5})), 10.0, random(100, 60), json!({"tpot": "15ms"})),
        (Cause::SlowWhenIdle, roomy.clone(), 2.5, random(4000, 10), json!({"ttft": "150ms"})),
        (Cause::SlowWhenIdle, engine(json!({"step": 60})), 9.0, random(100, 30), json!({"tpot": "50ms"})),
        (Cause::SlowWhenIdle, roomy.clone(), 5.0, random(100, 200), json!({"e2e": "900ms"})),
        (Cause::CacheMisses, limited(256, 10_000), 4.0, shared(20, 1), json!({"ttft": "60ms"})),
        (Cause::Errors, limited(256, 650), 5.0, random(600, 4), json!({"ttft": "9s"})),
    ] {
        let first = |seed: u32| {
            let (mut changes, replicas) =
                (at(rate * f64::from(1 + seed % 2 * 2), workload.clone(), slo.clone()), 1 + seed % 2 * 2);
            changes["workload"]["seed"] = seed.into();
            let report = forecast(&changes, &engine, replicas);
            assert_eq!(report.diagnosis.is_empty(), report.outcome != Some(Outcome::SloMissed));
            report
                .diagnosis
                .first()
                .inspect(|it| assert!(report.message.as_ref().unwrap().contains(&it.evidence)))
                .cloned()
        };
        let found = Vec::from_iter((0..20).filter_map(first));
        let wrong = Vec::from_iter(found.iter().filter(|it| it.cause != cause));
        assert!(found.len() >= 15 && wrong.len() * 10 <= found.len(), "{cause} {workload}: {} {wrong:?}", found.len());
    }
}

#[test]
fn prompts_that_outlast_the_timeout_blame_no_limit_and_are_past_the_fitted_ranges() {
    let mut engine = engine(json!({}));
    engine.ranges.input_tokens = [10, 400];
    let mut changes = at(3.0, random(100_000, 9), json!({"ttft": "1s"}));
    (changes["load"]["requestTimeout"], changes["models"]) = ("1s".into(), json!([{"name": "a"}, {"name": "b"}]));
    changes["slo"]["minRequests"] = 1.into();
    let report = forecast(&changes, &engine, 1);
    assert!(
        report.diagnosis[0].cause == Cause::SlowWhenIdle
            && report.diagnosis.iter().all(|it| it.cause != Cause::BatchLimit)
    );
    let warnings = report.warnings.concat();
    assert!(warnings.contains("has seen only 400") && warnings.contains("an engine is of one model"), "{warnings}");
}

#[test]
fn a_report_of_two_hundred_pods_stays_small() {
    let report = forecast(&at(400.0, random(100, 10), json!({})), &engine(json!({})), 200);
    let pods = report.pods.as_ref().unwrap();
    assert_eq!((pods.count, pods.each.len()), (200, 16));
    assert!(json!(pods).to_string().len() < 5000 && pods.each[0].ttft_mean_ms > pods.each[15].ttft_mean_ms);
}

#[test]
fn a_plan_is_the_fewest_that_hold_for_longer_than_a_short_stage_shows() {
    // Each replica gets through about 3.5 a second, and two would pass for 10 s.
    let (engine, short) = (limited(1, 100_000), at(8.0, random(100, 55), json!({"ttft": "4s"})));
    let plan = plan(&short, &engine);
    assert_eq!(forecast(&short, &engine, 2).outcome, Some(Outcome::SloMet));
    assert_eq!((plan.replicas, plan.binds.unwrap().cause), (Some(3), Cause::BatchLimit), "{}", plan.message);
    assert!(plan.replicas_if_faster <= plan.replicas && plan.replicas <= plan.replicas_if_slower);
    // 10.8 an hour, for 440 tokens a second.
    assert!(
        (plan.cost_per_million_output_tokens.unwrap() / 6.82 - 1.0).abs() < 0.02,
        "{:?}",
        plan.cost_per_million_output_tokens
    );
    let threshold = plan.autoscaler.unwrap();
    assert!(threshold.running < 1.0 && threshold.in_flight > 1.0, "{threshold:?}");
}

#[test]
fn a_plan_warns_if_the_run_as_written_would_miss_and_gives_no_threshold_for_a_burst() {
    let cold = plan(&at(4.0, shared(10, 1), json!({"ttft": "60ms"})), &engine(json!({})));
    assert!(cold.replicas == Some(1) && cold.message.contains("often misses even so"), "{}", cold.message);

    let changes =
        json!({"workload": {"trace": {"file": {"path": "-"}, "timeUnit": "ms"}}, "load": {}, "slo": {"e2e": "1m"}});
    for (gap_ms, has_threshold) in [(1, false), (1000, true)] {
        let rows: String = (0..100).map(|row| format!("{},100,100\n", row * gap_ms)).collect();
        let file = format!("timestamp,input_length,output_length\n{rows}");
        let threshold = forecaster(&changes, &file, &engine(json!({})), Routing::Random).plan(None).unwrap().autoscaler;
        assert_eq!(threshold.map(|it| it.in_flight <= 10.0), has_threshold.then_some(true), "{threshold:?}");
    }
}

#[test]
fn an_overload_is_not_blamed_on_chance_among_many_pods_or_on_an_idle_server() {
    for seed in 0..5 {
        let mut many = at(500.0, random(20, 20), json!({"ttft": "100ms"}));
        many["workload"]["seed"] = seed.into();
        assert_eq!(forecast(&many, &limited(1, 9000), 80).diagnosis[0].cause, Cause::BatchLimit);
    }
    let load = json!({"stages": [{"concurrency": 200, "requests": 400}]});
    let unstreamed = json!({"target": {"url": "http://a", "stream": false}, "workload": random(20, 100), "load": load, "slo": {"e2e": "900ms"}});
    assert_ne!(forecast(&unstreamed, &engine(json!({})), 1).diagnosis[0].cause, Cause::SlowWhenIdle);
}

#[test]
fn a_plan_says_so_when_no_number_is_enough() {
    for (workload, cause) in [(random(4000, 4), Cause::SlowWhenIdle), (random(300_000, 4), Cause::Errors)] {
        let plan = plan(&at(5.0, workload, json!({"ttft": "100ms"})), &engine(json!({})));
        assert_eq!((plan.replicas, plan.cost_per_hour, plan.binds.unwrap().cause), (None, None, cause));
        assert!(plan.message.contains("no number of replicas"));
    }
}

#[test]
fn a_long_trace_gets_replicas_for_each_hour() {
    // A request takes 5 s, and they come every 30 s, then not at all, then every 4 s.
    let times = (0..120).map(|it| it * 30).chain((0..900).map(|it| 7200 + it * 4));
    let file = "timestamp,input_length,output_length\n".to_owned()
        + &times.map(|it| format!("{it},10,1000\n")).collect::<String>();
    let changes =
        json!({"workload": {"trace": {"file": {"path": "-"}, "timeUnit": "s"}}, "load": {}, "slo": {"ttft": "100ms"}});
    let plan = forecaster(&changes, &file, &limited(1, 100_000), Routing::LeastLoaded).plan(None).unwrap();
    let hours = Vec::from_iter(plan.hours.iter().map(|it| (it.requests, it.replicas)));
    assert_eq!((hours, plan.replicas), (vec![(120, Some(1)), (0, Some(0)), (900, Some(2))], Some(2)));
}

#[test]
fn a_traces_blocks_and_a_datasets_text_hit_the_cache() {
    let row = |at: u32| {
        format!(r#"{{"timestamp": {}, "input_length": 1024, "output_length": 5, "hash_ids": [1, {at}]}}"#, at * 1000)
    };
    let prompt =
        |at: u32| json!({"prompt": format!("{}{}", "same ".repeat(400), format!("{at:04} ").repeat(400))}).to_string();
    let dataset = json!({"dataset": {"file": {"path": "-"}, "outputTokens": {"mean": 5}}});
    for (changes, rows) in [
        (json!({"workload": {"trace": {"file": {"path": "-"}}}, "load": {}}), Vec::from_iter((2..102).map(row))),
        (json!({"workload": dataset}), Vec::from_iter((0..100).map(prompt))),
    ] {
        let report = forecaster(&changes, &rows.join("\n"), &engine(json!({})), Routing::Random).report(1).unwrap();
        let hits = report.summary.unwrap().tokens.unwrap().cached_percent.unwrap();
        assert!((42.0..50.0).contains(&hits), "{changes}: {hits}");
    }
}
