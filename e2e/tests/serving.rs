//! A LatencyModel that learns from the picker, and answers through its Service.

use serde_json::{Value, json};

use crate::{
    common::{finish, manifest, with},
    namespace::{Namespace, condition, eventually, in_cluster},
};

/// The status and the body.
fn post(namespace: &Namespace, path: &str, body: &Value) -> (String, Value) {
    let service = namespace.try_kubectl("get service/m-predictor -ojsonpath={.spec.clusterIP}", "").stdout;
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
