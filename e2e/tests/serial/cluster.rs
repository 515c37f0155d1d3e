//! The cluster itself fails or changes.

use std::process::Command;

use serde_json::{Value, json};

use super::{assert_sent_once, stages};
use crate::{
    common::finish,
    gitops_health::health,
    namespace::{Namespace, condition, eventually, install_crds, run},
    release::Release,
};

#[test]
#[ignore = "needs the cluster"]
fn a_run_outlasts_an_api_server_that_is_down_for_30_seconds() {
    Release::standard();
    let namespace = Namespace::with_pool();
    namespace.start_run("run", stages(3, 5));
    eventually("the load", || (namespace.total_answered() > 0).then_some(()));
    finish(Command::new("e2e/cluster").args(["outage", "30"]), "").succeeded();
    assert_sent_once(&namespace, 3);
}

#[test]
#[ignore = "needs the cluster"]
fn a_run_waits_for_the_inference_pool_crd() {
    Release::standard();
    let namespace = Namespace::with_pool();
    let crds = ["", "x-"].map(|alpha| format!("inferencepools.inference.networking.{alpha}k8s.io")).join(" ");
    namespace.kubectl(&format!("delete crd {crds} --ignore-not-found"));
    namespace.start_run("run", json!({}));
    let waiting = namespace.await_message("benchmarkrun/run", "CRD");
    assert_eq!(condition(&waiting, "Reconciling").as_deref(), Some("True WaitingForTarget"));
    install_crds();
    eventually("the pool", || {
        namespace.try_kubectl("apply -f config/demo/pool.yaml", "").code.filter(|code| *code == 0)
    });
    assert_sent_once(&namespace, 1);
}

/// It is stored under a CRD with no schema, and the documented upgrade then brings the real one back.
#[test]
#[ignore = "needs the cluster"]
fn a_malformed_resource_stalls_alone_and_runs_once_it_is_mended() {
    Release::standard();
    let namespace = Namespace::with_pool();
    namespace.start_run("malformed", json!({"load": {"stages": [{"rate": 0.001, "duration": "1h"}]}}));
    namespace.await_message("benchmarkrun/malformed", "stage 1");
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/load";
    let loosen = json!([{"op": "replace", "path": format!("{spec}/properties/arrival"), "value": {"type": "string"}}]);
    namespace.kubectl(&format!("patch crd benchmarkruns.inferslo.dev --type=json --patch={loosen}"));
    let malformed = run("malformed", json!({"load": {"arrival": "Sideways"}})).to_string();
    eventually("the loose CRD", || namespace.try_kubectl("apply -f-", &malformed).code.filter(|code| *code == 0));
    namespace.kubectl("apply --server-side --force-conflicts -f crds");

    namespace.kubectl("wait --for=condition=Stalled benchmarkrun/malformed --timeout=3m");
    let stalled = namespace.get("benchmarkrun/malformed");
    assert_eq!(
        (health(&stalled), condition(&stalled["status"], "Stalled").as_deref()),
        ("Failed", Some("True InvalidSpec"))
    );
    assert!(stalled["status"]["conditions"].to_string().contains("Sideways"));
    namespace.await_no_running_worker();
    namespace.start_run("run", json!({}));
    namespace.outcome("run", "SloMet");
    namespace.start_run("malformed", json!({}));
    namespace.outcome_of("malformed", 2, "SloMet");
}

#[test]
#[ignore = "needs the cluster"]
fn sixteen_workers_merge_to_what_the_servers_counted() {
    Release::standard();
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --port=8000");
    let lengths = |mean| json!({"mean": mean, "stdDev": mean / 3, "min": 1, "max": mean * 2});
    namespace.start_run(
        "run",
        json!({
            "target": {"service": {"name": "llama"}},
            "workload": {"random": {"inputTokens": lengths(90), "outputTokens": lengths(9)}},
            "load": {"workers": 16, "stages": [{"rate": 100, "requests": 501}, {"concurrency": 20, "requests": 502}]},
            "pod": {"resources": {}},
        }),
    );
    let summary = namespace.outcome("run", "SloMet")["summary"].take();
    let counters = ["vllm:request_success_total", "vllm:prompt_tokens_total", "vllm:generation_tokens_total"];
    let counted = counters.map(|metric| Value::from(namespace.counted(metric).iter().sum::<u64>()));
    assert_eq!(
        [&summary["requests"]["good"], &summary["tokens"]["input"], &summary["tokens"]["output"]],
        counted.each_ref()
    );
    assert_eq!(
        (&counted[0], &*namespace.kubectl("get jobs -ojsonpath={.items[0].spec.completions}")),
        (&json!(1003), "16")
    );
}
