//! What a TuningStudy refuses, and what it leaves behind.

use serde_json::{Value, json};

use crate::{
    common::{manifest, with},
    namespace::{Namespace, assert_cause, condition, eventually},
};

pub const STUDY: &str = "tuningstudy/study";

pub fn study(changes: Value) -> Value {
    let spec = json!({
        "deployment": {"name": "llama"},
        "current": {"maxNumBatchedTokens": 2048},
        "candidates": {"maxNumSeqs": [1, 2, 4, 16, 64], "maxNumBatchedTokens": [64, 2048]},
        "workload": {"random": {"inputTokens": {"mean": 100}, "outputTokens": {"mean": 10}}},
        "load": {"rate": 10, "duration": "6s", "arrival": "Constant", "maxSendLag": "1m", "requestTimeout": "3s"},
        "slo": {"ttft": "1s", "tpot": "1s"},
    });
    manifest("TuningStudy", "study", with(spec, &changes))
}

/// A pool whose servers take one request at a time, and so serve a third of the study's load.
pub fn undersized_pool() -> Namespace {
    let namespace = Namespace::new();
    let slow = r#"8000", --max_num_seqs, "1", --step-us, "30000"]"#;
    namespace
        .try_kubectl("apply -f-", &include_str!("../../config/demo/pool.yaml").replace("8000\"]", slow))
        .succeeded();
    namespace.kubectl("rollout status deployment/llama --timeout=3m");
    namespace
}

fn await_trial(namespace: &Namespace, number: usize, state: &str) -> Value {
    namespace.await_status(STUDY, state, |status| status["trials"][number - 1]["state"] == state)
}

fn await_nothing_left(namespace: &Namespace) {
    eventually("the copy to go", || {
        (namespace.children() + &namespace.kubectl("get benchmarkruns -oname")).is_empty().then_some(())
    });
}

#[test]
#[ignore = "needs the cluster"]
fn a_study_makes_no_copy_that_would_be_selected_and_deleting_it_leaves_none() {
    let namespace = undersized_pool();
    let greedy = json!({"selector": {"app.kubernetes.io/managed-by": "inferslo"}, "ports": [{"port": 8000}]});
    namespace.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "greedy"}, "spec": greedy}));
    namespace.apply(&study(json!({"current": null})));
    namespace.await_message(STUDY, "give its value in spec.current.maxNumBatchedTokens");
    namespace.apply(&study(
        json!({"current": null, "candidates": {"maxNumSeqs": [2]}, "load": {"rate": 1, "duration": "1h"}}),
    ));
    let refused = namespace.await_message(STUDY, "Service greedy would send requests to a copy");
    assert_eq!((condition(&refused, "Stalled").as_deref(), &*namespace.children()), (Some("True Refused"), ""));

    namespace.kubectl("delete service/greedy");
    namespace.await_message(STUDY, "stage 1");
    namespace.kubectl(&format!("delete {STUDY}"));
    await_nothing_left(&namespace);
}

#[test]
#[ignore = "needs the cluster"]
fn a_server_that_does_not_start_fails_its_trial_and_a_changed_original_ends_the_study() {
    let namespace = undersized_pool();
    let broken = r#"[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--no-such-flag"}]"#;
    namespace.kubectl(&format!("patch deployment/llama --type=json --patch={broken}"));
    namespace.apply(&study(json!({})));
    let failed = await_trial(&namespace, 1, "Failed");
    assert!(
        failed["trials"][0]["message"].as_str().unwrap().contains("unexpected argument '--no-such-flag'"),
        "{failed}"
    );
    await_trial(&namespace, 2, "Failed");
    namespace.kubectl("rollout undo deployment/llama");
    let ended = namespace.await_status(STUDY, "the end", |status| status["completedAt"].is_string());
    assert_cause(&ended, "DeploymentChanged", "cannot be compared");
    await_nothing_left(&namespace);
}
