//! Things that go wrong in the middle of a run.

use serde_json::json;

use crate::{
    namespace::{Namespace, WORKERS, assert_cause, eventually},
    targets::servers_like_llama,
};

/// The first stage is kept, the load stops, and no pod takes the place of one that was lost.
#[track_caller]
fn assert_inconclusive(namespace: &Namespace, reason: &str, says: &str) {
    let status = namespace.outcome("run", "Inconclusive");
    assert_cause(&status, reason, says);
    assert_eq!((&status["summary"]["requests"]["sent"], status["stages"].as_array().unwrap().len()), (&json!(20), 1));
    namespace.await_no_running_worker();
    let events =
        namespace.kubectl("get events --field-selector involvedObject.kind=Job,reason=SuccessfulCreate -oname");
    assert_eq!(events.lines().count(), 2, "pods made");
}

#[test]
#[ignore = "needs the cluster"]
fn a_worker_that_is_deleted_evicted_or_killed_is_a_loss() {
    for (fate, says) in [("deleted", "worker"), ("evicted", "evicted"), ("killed", "exit code 137")] {
        let namespace = Namespace::with_pool().in_second_stage();
        let pod = &namespace.pods(WORKERS)[0].0;
        match fate {
            "deleted" => _ = namespace.kubectl(&format!("delete pod {pod} --wait=false")),
            "killed" => namespace.kill(pod),
            _ => {
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
                let evict = format!("create --raw /api/v1/namespaces/{}/pods/{pod}/eviction -f-", namespace.0);
                namespace.try_kubectl(&evict, &eviction.to_string()).succeeded();
            }
        }
        assert_inconclusive(&namespace, "WorkerLost", says);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_worker_that_runs_out_of_memory_is_a_loss() {
    let namespace = Namespace::with_pool();
    let stages = json!([{"rate": 20, "requests": 20}, {"concurrency": 20_000, "duration": "1h"}]);
    let workload = json!({"random": {"inputTokens": {"mean": 2000}, "outputTokens": {"mean": 20}}});
    let pod = json!({"resources": {"limits": {"memory": "24Mi"}}});
    namespace.start_run("run", json!({"workload": workload, "load": {"stages": stages}, "pod": pod}));
    assert_inconclusive(&namespace, "WorkerLost", "OOMKilled");
}

#[test]
#[ignore = "needs the cluster"]
fn a_deleted_job_or_config_map_is_a_loss() {
    for (kind, suffix) in [("job", ""), ("configmap", "-orders"), ("configmap", "-result-1"), ("configmap", "-ledger")]
    {
        let namespace = Namespace::with_pool().in_second_stage();
        let name = namespace.kubectl("get jobs -ojsonpath={.items[0].metadata.name}") + suffix;
        namespace.kubectl(&format!("delete {kind} {name} --wait=false"));
        assert_inconclusive(&namespace, "WorkerLost", &name);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn servers_that_are_replaced_spoil_the_measurement() {
    let namespace = Namespace::with_pool().in_second_stage();
    namespace.kubectl("rollout restart deployment/llama");
    assert_inconclusive(&namespace, "TargetChanged", "stage 2");
}

#[test]
#[ignore = "needs the cluster"]
fn a_target_that_is_down_misses_its_slo() {
    let namespace = Namespace::with_pool();
    let closed_port = format!("http://{}:9", namespace.pods("app=llama")[0].1);
    namespace.start_run("run", json!({"target": {"url": closed_port}, "models": [{"name": "sim"}]}));
    let status = namespace.outcome("run", "SloMissed");
    assert_cause(&status, "SloMissed", "connect");
    assert_eq!((&status["summary"]["failures"], namespace.total_answered()), (&json!({"connect": 40}), 0));
}

#[test]
#[ignore = "needs the cluster"]
fn a_sidecar_that_never_exits_holds_up_neither_a_verdict_nor_a_loss() {
    let namespace = Namespace::with_pool();
    let sidecar = r#"{"name": dyn("sidecar"), "image": dyn("localhost/busybox:local"), "securityContext": dyn({
        "allowPrivilegeEscalation": dyn(false), "capabilities": dyn({"drop": ["ALL"]})})}"#;
    namespace.mutate_workers("add", "/spec/containers/-", sidecar);
    namespace.start_run("first", json!({}));
    namespace.outcome("first", "SloMet");
    assert_eq!((namespace.total_answered(), namespace.pods(WORKERS).len()), (40, 2));
    eventually("the sidecars to be removed", || namespace.pods(WORKERS).is_empty().then_some(()));

    namespace.start_run("second", json!({"load": {"stages": [{"rate": 5, "duration": "1h"}]}}));
    eventually("the load", || (namespace.total_answered() > 40).then_some(()));
    namespace.kill(&namespace.pods(WORKERS)[0].0);
    assert_cause(&namespace.outcome("second", "Inconclusive"), "WorkerLost", "exit code 137");
}

#[test]
#[ignore = "needs the cluster"]
fn too_long_a_queue_at_a_server_aborts_the_run() {
    let namespace = Namespace::with_pool();
    let stages = json!([{"rate": 20, "requests": 20}, {"concurrency": 800, "duration": "1h"}]);
    let workload = json!({"random": {"inputTokens": {"mean": 50}, "outputTokens": {"mean": 100}}});
    namespace.start_run(
        "run",
        json!({"workload": workload, "load": {"stages": stages, "abortOn": {"waitingRequests": 50}}}),
    );
    let status = namespace.outcome("run", "Aborted");
    assert_cause(&status, "AbortOn", "waiting");
    assert_eq!(status["summary"]["requests"]["sent"], 20);
    namespace.await_no_running_worker();
}

#[test]
#[ignore = "needs the cluster"]
fn a_target_that_is_switched_to_other_pods_spoils_the_measurement() {
    let namespace = Namespace::with_pool().in_second_stage();
    namespace.kubectl(r#"patch inferencepools.inference.networking.k8s.io/llama --type=merge --patch={"spec":{"selector":{"matchLabels":{"app":"green"}}}}"#);
    assert_inconclusive(&namespace, "TargetChanged", "stage 2");
}

#[test]
#[ignore = "needs the cluster"]
fn a_server_that_crashes_and_is_then_made_anew_misses_its_slo() {
    let namespace = Namespace::with_pool();
    namespace.apply(&servers_like_llama(&namespace, "StatefulSet", "group", json!({})));
    namespace.kubectl("create service clusterip group --tcp=80:8000");
    let load = json!({"requestTimeout": "2s", "stages": [{"rate": 5, "duration": "15s"}]});
    namespace.start_run("run", json!({"target": {"service": {"name": "group"}}, "load": load}));
    namespace.await_message("benchmarkrun/run", "stage 1 of 1");
    namespace.kill("group-0");
    eventually("the crash to be noted", || {
        namespace.kubectl("get configmaps -oyaml").contains(r#""has_crashed":true"#).then_some(())
    });
    namespace.kubectl("delete pod/group-0");
    assert!(
        namespace.outcome("run", "SloMissed")["warnings"].to_string().contains("restarted during the run: group-0")
    );
}
