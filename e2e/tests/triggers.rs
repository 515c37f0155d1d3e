//! When a run starts, and which verdict stands meanwhile.

use serde_json::{Value, json};

use crate::{
    common::finish,
    gitops_health::health,
    namespace::{Namespace, assert_cause, condition, eventually, in_cluster},
};

fn history(status: &Value, field: &str) -> Value {
    status["history"].as_array().unwrap().iter().map(|past| past[field].clone()).collect()
}

#[test]
#[ignore = "needs the cluster"]
fn a_manifest_applied_three_times_runs_once_and_the_operator_writes_no_spec() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({}));
    let spec = namespace.get("benchmarkrun/run")["spec"].take();
    namespace.await_message("benchmarkrun/run", "stage 1");
    namespace.start_run("run", json!({}));
    namespace.outcome("run", "SloMet");
    namespace.start_run("run", json!({}));
    namespace.await_no_running_worker();

    let run = namespace.get("benchmarkrun/run");
    assert_eq!((&run["spec"], &run["metadata"]["generation"], &run["status"]["run"]), (&spec, &json!(1), &json!(1)));
    assert_eq!(namespace.total_answered(), 40);
    let to_run: Vec<_> =
        namespace.operator_writes().into_iter().filter(|it| it["resource"] == "benchmarkruns").collect();
    assert!(!to_run.is_empty() && to_run.iter().all(|it| it["subresource"] == "status"), "{to_run:?}");
}

#[test]
#[ignore = "needs the cluster"]
fn a_gate_passes_neither_on_the_old_pods_nor_on_their_verdict() {
    let namespace = Namespace::with_pool();
    namespace.start_run("gate", json!({}));
    namespace.outcome("gate", "SloMet");

    let image = format!("localhost/inferslo:{}", namespace.0);
    finish(in_cluster("ctr").args(["images", "tag", "localhost/inferslo:dev", &image]), "").succeeded();
    namespace.edit("gate", json!({"target": {"expectImage": image}}));
    assert_eq!(health(&namespace.get("benchmarkrun/gate")), "InProgress");
    let waiting = namespace.await_message("benchmarkrun/gate", &format!("and not yet {image}"));
    assert_eq!((waiting.get("outcome"), waiting.get("summary"), namespace.total_answered()), (None, None, 40));

    namespace.kubectl(&format!("set image deployment/llama server={image}"));
    assert_eq!(namespace.outcome_of("gate", 2, "SloMet")["target"]["images"], json!([image]));
    assert_eq!(namespace.answered(), [20, 20]);
}

#[test]
#[ignore = "needs the cluster"]
fn a_rollout_withdraws_the_verdict_and_runs_again_but_scaling_does_not() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({"triggers": {"onRollout": true}}));
    namespace.outcome("run", "SloMet");
    namespace.kubectl("scale deployment/llama --replicas=1");
    eventually("one server", || (namespace.pods("app=llama").len() == 1).then_some(()));
    // A change that starts no run, and so shows that a pass has seen the one server.
    namespace.edit("run", json!({"historyLimit": 5}));
    assert_eq!(namespace.await_status("benchmarkrun/run", "a pass", |it| it["observedGeneration"] == 2)["run"], 1);

    namespace.kubectl("set image deployment/llama server=localhost/absent:1");
    let waiting = namespace.await_message("benchmarkrun/run", "is rolling out");
    assert_eq!((&waiting["trigger"], waiting.get("outcome")), (&json!("Rollout"), None));
    namespace.kubectl("rollout undo deployment/llama");
    assert_eq!(history(&namespace.outcome_of("run", 2, "SloMet"), "trigger"), json!(["Rollout", "Spec"]));
}

#[test]
#[ignore = "needs the cluster"]
fn a_monitor_runs_on_its_schedule_with_its_last_verdict_standing_until_it_is_suspended() {
    let namespace = Namespace::with_pool();
    let triggers = json!({"schedule": "*/2 * * * * *"});
    namespace.start_run(
        "probe",
        json!({"mode": "Monitor", "triggers": triggers, "historyLimit": 2, "slo": {"ttft": "1us"}}),
    );
    let is_third = |status: &Value| status["run"].as_u64() >= Some(3) && status["progress"].is_string();
    let status = namespace.await_status("benchmarkrun/probe", "a third run", is_third);
    assert_eq!(condition(&status, "SloMet").as_deref(), Some("False SloMissed"));
    assert_eq!(
        (&status["summary"]["requests"]["sent"], health(&namespace.get("benchmarkrun/probe"))),
        (&json!(40), "Current")
    );

    namespace.edit("probe", json!({"suspend": true}));
    let has_ended = |status: &Value| status["observedGeneration"] == 2 && status["completedAt"].is_string();
    let status = namespace.await_status("benchmarkrun/probe", "the suspension", has_ended);
    assert_eq!(history(&status, "trigger"), json!(["Schedule", "Schedule"]));
    namespace.await_no_running_worker();
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert_eq!(namespace.get("benchmarkrun/probe")["status"], status);
}

#[test]
#[ignore = "needs the cluster"]
fn runs_that_share_pods_take_turns_and_a_suspended_one_resumes() {
    let namespace = Namespace::with_pool().in_second_stage();
    namespace.kubectl("expose deployment/llama --port=8000");
    namespace.start_run("next", json!({"target": {"service": {"name": "llama"}}}));
    let waiting = namespace.await_message("benchmarkrun/next", "waiting for BenchmarkRun run");
    assert_eq!(condition(&waiting, "Reconciling").as_deref(), Some("True Queued"));
    assert_eq!(namespace.kubectl("get jobs -oname").lines().count(), 1);

    namespace.edit("run", json!({"suspend": true}));
    let suspended = namespace.outcome("run", "Aborted");
    assert_cause(&suspended, "Suspended", "spec.suspend");
    assert_eq!(suspended["summary"]["requests"]["sent"], 20);
    namespace.outcome("next", "SloMet");
    namespace.edit("run", json!({"suspend": false}));
    assert_eq!(namespace.await_message("benchmarkrun/run", "stage 2 of 2")["trigger"], "Resume");
}

#[test]
#[ignore = "needs the cluster"]
fn the_last_pass_is_the_next_baseline_and_outlives_the_run() {
    let namespace = Namespace::with_pool();
    let file = json!({"configMap": {"name": "last-pass", "key": "report.json"}});
    let baseline = json!({"file": file, "maxRegressionPercent": {"ttftP95": 50}});
    namespace.start_run("run", json!({"baseline": baseline, "output": {"configMap": "last-pass"}}));
    let first = namespace.outcome("run", "SloMet");
    assert_eq!(condition(&first, "Saved").as_deref(), Some("True Saved"));
    let kept = || namespace.kubectl(r"get configmap/last-pass -ojsonpath={.data.report\.json}");
    let report = kept();
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["seed"], first["seed"]);

    let slower = r#"[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--step-us=3000000"}]"#;
    namespace.kubectl(&format!("patch deployment/llama --type=json --patch={slower}"));
    namespace.edit("run", json!({"revision": "slower"}));
    let second = namespace.outcome_of("run", 2, "Regressed");
    assert_eq!(second["baseline"]["ttftP95"]["baseline"], first["summary"]["ttftMs"]["p95"]);
    assert_eq!(second["seed"], first["seed"]);
    assert!(namespace.kubectl("get events --field-selector=reason=Pending").contains("run 2 is about to start"));
    namespace.kubectl("delete benchmarkrun/run --cascade=foreground");
    assert_eq!(kept(), report);
}

#[test]
#[ignore = "needs the cluster"]
fn a_foreign_config_map_is_never_overwritten() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("create configmap theirs --from-literal=report.json=mine");
    let before = namespace.get("configmap/theirs");
    namespace.start_run("run", json!({"output": {"configMap": "theirs"}}));
    assert_eq!(condition(&namespace.outcome("run", "SloMet"), "Saved").as_deref(), Some("False ConfigMapTaken"));
    namespace.kubectl("create configmap placeholder");
    let file = json!({"configMap": {"name": "placeholder", "key": "report.json"}});
    let baseline = json!({"file": file, "maxRegressionPercent": {"goodput": 5}});
    namespace.start_run("uncompared", json!({"baseline": baseline, "output": {"configMap": "placeholder"}}));
    assert_cause(&namespace.outcome("uncompared", "Inconclusive"), "BaselineDiffers", "no baseline can be kept");
    assert_eq!(namespace.get("configmap/theirs"), before);
}
