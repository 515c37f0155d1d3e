//! Things that keep a run from starting. The cause shows while it lasts, and no load is sent.

use serde_json::{Value, json};

use crate::namespace::{Namespace, assert_cause, condition, eventually};

#[track_caller]
fn assert_never_starts(namespace: &Namespace, spec: Value, cause: &str) {
    namespace.start_run("run", spec);
    let waiting = namespace.await_message("benchmarkrun/run", cause);
    assert_eq!(condition(&waiting, "Reconciling").as_deref(), Some("True Starting"));
    namespace.edit("run", json!({"timeouts": {"start": "1s"}}));
    assert_cause(&namespace.outcome_of("run", 1, "Aborted"), "StartFailed", cause);
    eventually("the Job to end", || {
        namespace.kubectl("get jobs -ojsonpath={.items[*].status.active}").is_empty().then_some(())
    });
    assert_eq!(namespace.total_answered(), 0);
}

#[test]
#[ignore = "needs the cluster"]
fn a_quota_admits_two_of_four_workers() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --port=8000");
    namespace.kubectl("create quota few --hard=pods=4");
    namespace.kubectl("wait --for=jsonpath={.status.used.pods}=2 quota/few --timeout=3m");
    let spec = json!({"target": {"service": {"name": "llama"}}, "load": {"workers": 4}});
    namespace.start_run("run", spec.clone());
    namespace.await_message("benchmarkrun/run", "2 of 4 workers are ready");
    assert_never_starts(&namespace, spec, "exceeded quota: few");
}

#[test]
#[ignore = "needs the cluster"]
fn the_image_cannot_be_pulled() {
    let namespace = Namespace::with_pool();
    namespace.mutate_workers("replace", "/spec/containers/0/image", "'localhost/absent:1'");
    assert_never_starts(&namespace, json!({}), "localhost/absent:1");
}

#[test]
#[ignore = "needs the cluster"]
fn a_config_map_or_a_secret_is_missing() {
    let tokenizer = json!({"tokenizer": {"file": {"configMap": {"name": "absent", "key": "tokenizer.json"}}}});
    assert_never_starts(&Namespace::with_pool(), tokenizer, r#"configmap "absent" not found"#);
    let key = json!({"secretKeyRef": {"name": "absent", "key": "key"}});
    let target = json!({"inferencePool": {"name": "llama", "route": "Pods"}, "apiKey": key});
    assert_never_starts(&Namespace::with_pool(), json!({"target": target}), r#"secret "absent" not found"#);
}

#[test]
#[ignore = "needs the cluster"]
fn no_node_fits() {
    let pod = json!({"pod": {"nodeSelector": {"pool": "absent"}}});
    assert_never_starts(&Namespace::with_pool(), pod, "Unschedulable");
}

#[test]
#[ignore = "needs the cluster"]
fn a_pod_that_cannot_be_ends_the_run_at_once_and_mending_it_starts_another() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({"pod": {"labels": {"team": "not a label"}}}));
    assert_cause(&namespace.outcome("run", "Aborted"), "StartFailed", "not a label");
    namespace.start_run("run", json!({}));
    namespace.outcome_of("run", 2, "SloMet");
}

#[test]
#[ignore = "needs the cluster"]
fn a_rollout_is_noticed_by_a_run_that_is_starting_and_by_one_that_never_did() {
    let namespace = Namespace::with_pool();
    let triggers = json!({"onRollout": true});
    namespace.start_run("starting", json!({"triggers": triggers, "pod": {"nodeSelector": {"pool": "absent"}}}));
    namespace.await_message("benchmarkrun/starting", "Unschedulable");
    namespace.start_run("queued", json!({"triggers": triggers, "timeouts": {"target": "1s"}}));
    namespace.outcome("queued", "Aborted");
    namespace.kubectl("rollout restart deployment/llama");
    for (run, reason) in [("starting", "TargetChanged"), ("queued", "StartFailed")] {
        let status =
            namespace.await_status(&format!("benchmarkrun/{run}"), run, |status| status["trigger"] == "Rollout");
        assert_eq!(status["history"].as_array().unwrap().last().unwrap()["reason"], reason);
    }
}
