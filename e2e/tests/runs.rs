//! A BenchmarkRun from `kubectl apply` to `kubectl delete`.

use serde_json::json;

use crate::namespace::{Namespace, condition, eventually};

#[test]
#[ignore = "needs the cluster"]
fn two_workers_meet_an_slo_and_deleting_the_run_leaves_nothing() {
    let namespace = Namespace::with_pool();
    let stages = json!([{"rate": 20, "requests": 40}, {"concurrency": 4, "requests": 40}]);
    let models = json!([{"name": "base", "share": 0.75}, {"name": "adapter", "share": 0.25}]);
    namespace.start_run("met", json!({"models": models, "load": {"stages": stages}}));
    let status = namespace.outcome("met", "SloMet");
    assert_eq!(status["summary"]["requests"], json!({"sent": 80, "succeeded": 80, "failed": 0, "good": 80}));
    assert_eq!((namespace.answered(), &status["models"][1]["summary"]["requests"]["sent"]), (vec![40, 40], &json!(20)));
    assert_eq!(
        (&status["target"]["replicas"], &status["target"]["images"]),
        (&json!(2), &json!(["localhost/inferslo:dev"]))
    );
    for kind in ["Complete", "SloMet", "MeasurementValid", "Ready"] {
        assert_eq!(condition(&status, kind).as_deref(), Some("True SloMet"));
    }

    let table = namespace.kubectl("get benchmarkruns");
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(words[..9], ["NAME", "OUTCOME", "ATTAINMENT", "GOODPUT", "P99-TTFT-MS", "AGE", "met", "SloMet", "100"]);
    assert_eq!(words.len(), 12);
    let reasons = "get events --field-selector involvedObject.kind=BenchmarkRun -ojsonpath={.items[*].reason}";
    eventually("the Events", || namespace.kubectl(reasons).ends_with("Starting Running SloMet").then_some(()));
    namespace.kubectl("wait --for=condition=Complete jobs --all --timeout=3m");

    assert_eq!(namespace.children().lines().count(), 12);
    namespace.kubectl("delete benchmarkrun/met");
    eventually("the children to go", || namespace.children().is_empty().then_some(()));
}

#[test]
#[ignore = "needs the cluster"]
fn an_impossible_limit_is_missed_and_only_a_change_runs_it_again() {
    let namespace = Namespace::with_pool();
    namespace.start_run("gate", json!({"slo": {"ttft": "1us"}}));
    let missed = namespace.outcome("gate", "SloMissed");
    assert_eq!(
        missed["message"],
        "stage 1, model sim: 0% good (0 of 40) where 95% is required; 40 over the ttft limit of 1us; \
         the likeliest cause is SlowWhenIdle: no request met the ttft limit, not even the first, which found the server idle"
    );
    assert_eq!(condition(&missed, "Stalled").as_deref(), Some("True SloMissed"));
    let first_job = namespace.kubectl("get jobs -oname");

    namespace.start_run("gate", json!({"slo": {"ttft": "0.001ms"}}));
    namespace.kubectl("wait --for=jsonpath={.status.observedGeneration}=2 benchmarkrun/gate --timeout=3m");
    assert_eq!(namespace.outcome("gate", "SloMissed")["run"], 1);

    namespace.start_run("gate", json!({"load": {"warmup": "1s", "arrival": "Constant"}}));
    assert_eq!(namespace.outcome_of("gate", 2, "SloMet")["summary"]["requests"]["sent"], 40);
    assert_eq!(namespace.total_answered(), 40 + 20 + 40);
    eventually("the first run's children to go", || {
        (!namespace.children().contains(first_job.trim().trim_start_matches("job.batch"))).then_some(())
    });
}

#[test]
#[ignore = "needs the cluster"]
fn a_tokenizer_is_mounted_from_a_config_map() {
    let namespace = Namespace::with_pool();
    namespace
        .start_run("run", json!({"tokenizer": {"file": {"configMap": {"name": "tokenizer", "key": "file.json"}}}}));
    namespace.await_message("benchmarkrun/run", "ContainerCreating");
    let tokenizer = |file| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tokenizer"}, "data": {"file.json": file}});
    namespace.apply(&tokenizer("{}"));
    assert!(namespace.outcome("run", "Aborted")["message"].as_str().unwrap().contains("spec.tokenizer: not a usable"));

    namespace.apply(&tokenizer(include_str!("../../tests/fixtures/one-token-a-word.json")));
    namespace.kubectl("annotate benchmarkrun/run inferslo.dev/rerun=1");
    assert_eq!(namespace.outcome_of("run", 2, "SloMet")["summary"]["tokens"]["input"], 40 * 50);
}

#[test]
#[ignore = "needs the cluster"]
fn two_workers_search_a_pool_for_its_capacity() {
    let namespace = Namespace::new();
    // Each pod answers ten requests a second, one at a time.
    let slow = r#"8000", --max-num-seqs, "1", --step-us, "100000"]"#;
    namespace
        .try_kubectl("apply -f-", &include_str!("../../config/demo/pool.yaml").replace("8000\"]", slow))
        .succeeded();
    let search = json!({"minRate": 5, "maxRate": 160, "stepDuration": "3s", "precisionPercent": 60});
    let workload = json!({"random": {"inputTokens": {"mean": 1}, "outputTokens": {"mean": 1}}});
    namespace.start_run(
        "search",
        json!({"workload": workload, "load": {"stages": null, "search": search}, "slo": {"e2e": "3s"}}),
    );
    let status = namespace.outcome("search", "SloMet");
    let (capacity, stages) = (&status["capacity"], status["stages"].as_array().unwrap());
    assert_eq!(capacity["limitedBy"], "Slo");
    // A short step may pass at a rate that its hold then misses.
    assert!(
        stages.iter().all(|it| it["sloMet"] == true || it["rate"].as_f64() > capacity["rate"].as_f64()),
        "{status}"
    );
    let last = &stages[stages.len() - 1];
    assert_eq!(json!([last["rate"], last["hold"], last["sloMet"]]), json!([capacity["rate"], true, true]));
    let sent = stages.iter().map(|stage| stage["summary"]["requests"]["sent"].as_u64().unwrap());
    assert_eq!(
        (sent.sum::<u64>(), status["curve"].as_array().unwrap().len()),
        (namespace.total_answered(), stages.len())
    );
}

#[test]
#[ignore = "needs the cluster"]
fn an_idle_worker_outlasts_a_stage_that_is_longer_than_its_wait_for_orders() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --port=8000");
    let load = json!({"stages": [{"concurrency": 1, "duration": "16s"}, {"concurrency": 2, "requests": 2}]});
    let spec = json!({"target": {"service": {"name": "llama"}}, "load": load, "timeouts": {"orders": "10s"}});
    namespace.start_run("run", spec);
    assert_eq!(namespace.outcome("run", "SloMet")["stages"][1]["summary"]["requests"]["sent"], 2);
}
