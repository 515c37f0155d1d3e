//! A LatencyModel, from runs to predictions.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::{
    common::{cold_and_warm_ttft, manifest},
    namespace::{Namespace, condition, eventually},
    serving::await_condition,
};

#[test]
#[ignore = "needs the cluster"]
fn runs_train_a_published_model_that_knows_the_prefix_cache() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("apply -f config/samples/llama-latency.yaml");
    namespace.await_message("latencymodel/llama", "no BenchmarkRun matches");
    let lengths = json!({"groups": 20, "prefixTokens": {"mean": 1850}, "questionTokens": {"mean": 150}, "outputTokens": {"mean": 3}});
    let measure = |name: &str, ttft, outcome| {
        let load = json!({"stages": [{"concurrency": 2, "requests": 130}]});
        namespace.start_run(name, json!({"workload": {"sharedPrefix": lengths}, "load": load, "slo": {"ttft": ttft}}));
        namespace.kubectl(&format!("label benchmarkrun/{name} pool=llama"));
        namespace.outcome(name, outcome)["samples"]["taken"].as_u64().unwrap()
    };
    let first = measure("met", "1m", "SloMet");
    namespace.await_message("latencymodel/llama", &format!("gave {first} samples, and gate.minSamples is 200"));
    let second = measure("missed", "1us", "SloMissed");

    namespace.kubectl("wait --for=condition=Ready latencymodel/llama --timeout=3m");
    let status = namespace.get("latencymodel/llama")["status"].take();
    assert_eq!((&status["samples"], &status["configMap"]), (&json!(first + second), &json!("llama-latency")));
    assert!(status["scores"]["ttft"]["mapePercent"].is_number() && status["trainedAt"].is_string());

    let published = namespace.get("configmap/llama-latency");
    assert!(published["data"]["card.yaml"].as_str().unwrap().contains("BenchmarkRun missed, run 1"));
    // Whether it fits steps of a few milliseconds depends on how busy this machine is.
    assert!(status["engine"]["errorPercent"]["ttftP50"].is_number(), "{status}");
    assert_eq!(status["engine"]["used"], published["data"]["engine.json"].is_string());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, BASE64_STANDARD.decode(published["binaryData"]["model.json.gz"].as_str().unwrap()).unwrap())
        .unwrap();
    let [cold, warm] = cold_and_warm_ttft(file.path());
    assert!(warm < cold, "{warm} {cold}");

    namespace.kubectl("delete benchmarkrun/met benchmarkrun/missed configmap/llama-latency");
    eventually("the model to be restored", || namespace.children().contains("configmap/llama-latency").then_some(()));
    assert_eq!(namespace.get("configmap/llama-latency")["binaryData"], published["binaryData"]);
    namespace.kubectl("delete latencymodel/llama");
    eventually("the children to go", || namespace.children().is_empty().then_some(()));
}

#[test]
#[ignore = "needs the cluster"]
fn a_services_pods_are_calibrated_a_new_variable_is_another_server_and_mixed_roles_only_warn() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --port=8000");
    let spec = json!({
        "target": {"service": {"name": "llama"}},
        "sources": {"calibration": {"budget": "5s", "maxInputTokens": 100}},
        "algorithm": "Ridge",
        "gate": {"minSamples": 10},
    });
    namespace.apply(&manifest("LatencyModel", "m", spec));
    await_condition(&namespace, "Ready", "True Published");
    assert!(namespace.answered().iter().all(|count| *count > 0));

    let template = json!({
        "metadata": {"labels": {"llm-d.ai/role": "prefill"}},
        "spec": {"containers": [{"name": "server", "env": [{"name": "MORE_ARGS", "value": "--eager"}]}]},
    });
    namespace.kubectl(&format!("patch deployment/llama --patch={}", json!({"spec": {"template": template}})));
    let status = await_condition(&namespace, "Stale", "True ServerChanged");
    let conditions = ["Ready", "Trained", "Warning"].map(|kind| condition(&status, kind).unwrap());
    assert_eq!(conditions, ["True Published", "False Unsupported", "True MixedRoles"]);
}

#[test]
#[ignore = "needs the cluster"]
fn a_foreign_config_map_is_never_overwritten() {
    let namespace = Namespace::new();
    namespace.kubectl("create configmap theirs --from-literal=key=value");
    let before = namespace.get("configmap/theirs");
    namespace.apply(&manifest(
        "LatencyModel",
        "m",
        json!({"sources": {"runs": {}}, "publish": {"configMap": "theirs"}, "predictor": {}}),
    ));
    let status = namespace.await_message("latencymodel/m", "ConfigMap theirs is not this model's");
    assert_eq!(
        (condition(&status, "Stalled").as_deref(), namespace.get("configmap/theirs")),
        (Some("True ConfigMapTaken"), before)
    );
    assert_eq!(namespace.kubectl("get deployments,roles -oname"), "");
}

#[test]
#[ignore = "needs the cluster"]
fn a_selector_that_no_label_could_match_waits_and_says_so() {
    let namespace = Namespace::new();
    namespace.apply(&manifest(
        "LatencyModel",
        "m",
        json!({"sources": {"runs": {"matchLabels": {"model": "org/name"}}}}),
    ));
    namespace.await_message("latencymodel/m", "no BenchmarkRun matches");
}

#[test]
#[ignore = "needs the cluster"]
fn a_launch_that_a_quota_cuts_short_is_kept_and_finished_later() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({}));
    namespace.outcome("run", "SloMet");
    let room_for_one = namespace.kubectl("get configmaps -oname").lines().count() + 1;
    namespace.kubectl(&format!("create quota tight --hard=configmaps={room_for_one}"));
    namespace.kubectl("wait --for=jsonpath={.status.used.configmaps} quota/tight --timeout=3m");
    namespace.apply(&manifest("LatencyModel", "m", json!({"sources": {"runs": {}}, "gate": {"minSamples": 10}})));
    namespace.await_message("latencymodel/m", "exceeded quota");
    let orders = namespace
        .kubectl("get configmaps -oname")
        .lines()
        .find(|name| name.starts_with("configmap/m-"))
        .unwrap()
        .to_owned();
    let uid = || namespace.get(&orders)["metadata"]["uid"].take();
    let first = uid();
    namespace.kubectl("delete quota tight");
    namespace.kubectl("wait --for=condition=Ready latencymodel/m --timeout=3m");
    assert_eq!(uid(), first);
}
