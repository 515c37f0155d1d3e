//! A LatencyModel that learns from the picker, and answers through its Service.

use serde_json::{Value, json};

use crate::{
    common::{finish, manifest, with},
    namespace::{Namespace, condition, eventually, in_cluster},
};

fn service_name(namespace: &Namespace) -> Option<String> {
    let url = namespace.get("latencymodel/m")["status"]["predictorURL"].take();
    Some(url.as_str()?.strip_prefix("http://")?.split('.').next()?.into())
}

/// The status and the body.
fn post(namespace: &Namespace, path: &str, body: &Value) -> (String, Value) {
    let address = |name| namespace.kubectl(&format!("get service/{name} -ojsonpath={{.spec.clusterIP}}"));
    let service = service_name(namespace).map(address).unwrap_or_default();
    let curl = [
        "-s",
        "--noproxy",
        "*",
        "--max-time",
        "5",
        "--data-binary",
        "@-",
        "-w",
        "\n%{http_code}",
        &format!("http://{service}:8001{path}"),
    ];
    let answer = if service.is_empty() {
        String::new()
    } else {
        finish(in_cluster("curl").args(curl), &body.to_string()).stdout
    };
    let (body, status) = answer.rsplit_once('\n').unwrap_or_default();
    (status.into(), serde_json::from_str(body).unwrap_or_default())
}

fn row(tokens: u32) -> Value {
    json!({
        "kv_cache_percentage": 0, "input_token_length": tokens, "num_request_waiting": 0, "num_request_running": 0,
        "num_tokens_generated": 1, "prefix_cache_score": 0,
    })
}

pub fn predicted(namespace: &Namespace, latency: &str) -> Result<f64, String> {
    let (status, answer) = post(namespace, "/predict/bulk/strict", &json!({"requests": [row(200)]}));
    answer["predictions"][0][latency].as_f64().ok_or(status)
}

pub fn ttft(namespace: &Namespace) -> Result<f64, String> {
    predicted(namespace, "ttft_ms")
}

pub fn await_condition(namespace: &Namespace, kind: &str, expected: &str) -> Value {
    let status = || Some(namespace.get("latencymodel/m")["status"].take());
    eventually(expected, || status().filter(|status| condition(status, kind).as_deref() == Some(expected)))
}

#[test]
#[ignore = "needs the cluster"]
fn the_pickers_samples_bring_a_model_then_show_a_drift_and_the_old_model_can_be_pinned() {
    let namespace = Namespace::new();
    let spec = json!({
        "sources": {"endpointPicker": {"streamingMode": true, "retrainAfter": "0s"}},
        "algorithm": "Ridge",
        "predictor": {"replicas": 2, "whenStale": "Refuse"},
        "pod": {"labels": {"team": "search"}, "resources": {"limits": {"memory": "200Mi"}}},
    });
    namespace.apply(&manifest("LatencyModel", "m", spec.clone()));
    let report = |count: u32, slowness: u32| {
        let sample = |index| {
            with(
                row(100 + index),
                &json!({"actual_ttft_ms": (100 + index) * slowness, "actual_tpot_ms": 10 * slowness}),
            )
        };
        let entries = json!({"entries": Vec::from_iter((0..count).map(sample))});
        eventually("the samples to be taken", || {
            (post(&namespace, "/add_training_data_bulk", &entries).0 == "202").then_some(())
        });
    };
    let await_ttft = |expected: Result<f64, &str>| {
        eventually(&format!("{expected:?}"), || {
            (ttft(&namespace).map(f64::round) == expected.map_err(String::from)).then_some(())
        });
    };
    report(250, 1);
    await_ttft(Ok(200.0));
    assert_eq!(namespace.pods("team=search,app.kubernetes.io/component=predictor").len(), 2);

    report(100, 2);
    let status = await_condition(&namespace, "Stale", "True Drifted");
    assert!(status["conditions"].to_string().contains("TTFT was 2.00 times") && status["version"] == 1, "{status}");
    await_ttft(Err("503"));
    report(150, 2);
    await_ttft(Ok(400.0));

    namespace.apply(&manifest("LatencyModel", "m", with(spec, &json!({"publish": {"pin": 1}, "predictor": {}}))));
    await_ttft(Ok(200.0));
    assert_eq!(await_condition(&namespace, "Trained", "True Pinned")["history"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs the cluster"]
fn a_predictor_whose_name_is_taken_gets_its_own_is_repaired_and_reports_the_pickers_roles() {
    let namespace = Namespace::new();
    namespace.kubectl("create deployment m-predictor --image=theirs --replicas=0");
    let spec = json!({
        "sources": {"endpointPicker": {"streamingMode": true}},
        "predictor": {},
        // The API server stores this as 10m, as a webhook might change an image.
        "pod": {"resources": {"requests": {"cpu": "0.01"}}},
    });
    namespace.apply(&manifest("LatencyModel", "m", spec));
    let name = eventually("the URL", || service_name(&namespace));
    assert!(name.starts_with("predictor-m-"), "{name}");
    let grant = namespace.get(&format!("deployment/{name}"))["spec"]["template"]["spec"]["serviceAccountName"].take();
    let grant = format!("role/{0} rolebinding/{0}", grant.as_str().unwrap());
    let specs = || ["service", "deployment"].map(|kind| namespace.get(&format!("{kind}/{name}"))["spec"].take());
    let mut expected = specs();

    let selector = json!({"spec": {"selector": {"track": "none"}, "ports": [{"name": "http", "port": 9}]}});
    namespace.kubectl(&format!("patch service/{name} --type=merge --patch={selector}"));
    namespace.kubectl(&format!("scale deployment/{name} --replicas=0"));
    namespace.kubectl(&format!("set image deployment/{name} predictor=other"));
    namespace.kubectl(&format!("delete {grant}"));
    // Any change of the model brings its next pass forward.
    let nudge = |value: u32| namespace.kubectl(&format!("annotate latencymodel/m --overwrite nudge={value}"));
    nudge(1);
    eventually("the repair", || (specs() == expected).then_some(()));
    namespace.kubectl(&format!("get {grant}"));

    namespace.kubectl(&format!("scale deployment/{name} --replicas=2"));
    namespace.kubectl(&format!("set env deployment/{name} ADDED=1"));
    expected = specs();
    let entry = with(row(100), &json!({"actual_ttft_ms": 100, "actual_tpot_ms": 0, "pod_type": "prefill"}));
    let writes = || {
        let kinds = ["deployments", "services", "roles", "rolebindings", "serviceaccounts"];
        let is_trainers = |it: &Value| it["name"].as_str().is_some_and(|it| it != name && !grant.ends_with(it));
        let all = namespace.operator_writes().into_iter();
        all.filter(|it| kinds.iter().any(|kind| it["resource"] == *kind) && !is_trainers(it)).count()
    };
    let before = writes();
    nudge(2);
    eventually("the warning", || {
        post(&namespace, "/add_training_data_bulk", &json!({"entries": [entry]}));
        condition(&namespace.get("latencymodel/m")["status"], "Warning").filter(|it| it == "True MixedRoles")
    });
    assert_eq!((specs(), writes()), (expected, before));
    assert!(before >= 5, "{before}");
}

#[test]
#[ignore = "needs the cluster"]
fn a_file_is_trained_on_again_when_it_changes_and_a_model_that_fails_the_gate_is_not_published() {
    let namespace = Namespace::new();
    let spec = json!({
        "sources": {"files": [{"configMap": {"name": "samples", "key": "rows.jsonl"}}]},
        "gate": {"maxErrorPercent": 30},
        "publish": {"llmdJoblib": true},
    });
    namespace.apply(&manifest("LatencyModel", "m", spec));
    namespace.await_message("latencymodel/m", "ConfigMap samples does not exist");
    let store = |ttft: fn(u32) -> u32| {
        let line = |index| {
            with(row(index % 50), &json!({"actual_ttft_ms": ttft(index), "actual_tpot_ms": 10})).to_string() + "\n"
        };
        let data = json!({"rows.jsonl": String::from_iter((0..200).map(line))});
        namespace
            .apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "samples"}, "data": data}));
    };
    store(|index| 100 + index % 50);
    await_condition(&namespace, "Ready", "True Published");
    let published = namespace.get("configmap/m-latency")["binaryData"].take();
    assert_eq!(Vec::from_iter(published.as_object().unwrap().keys()), ["model.json.gz", "tpot.joblib", "ttft.joblib"]);

    store(|index| 1 + index * 7919 % 997);
    assert!(
        await_condition(&namespace, "Trained", "False Rejected")["message"]
            .as_str()
            .unwrap()
            .contains("gate.maxErrorPercent is 30")
    );
    assert_eq!(namespace.get("configmap/m-latency")["binaryData"], published);
}
