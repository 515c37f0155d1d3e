//! Things that go wrong in the middle of a run.

use serde_json::json;

use crate::namespace::{Namespace, condition, eventually};

const WORKERS: &str = "app.kubernetes.io/component=worker";

/// A run whose first stage has finished, and whose second would last an hour.
fn in_second_stage() -> Namespace {
    let namespace = Namespace::with_pool();
    namespace
        .start_run("run", json!({"load": {"stages": [{"rate": 20, "requests": 20}, {"rate": 5, "duration": "1h"}]}}));
    namespace.await_message("benchmarkrun/run", "stage 2 of 2");
    namespace
}

fn await_no_running_worker(namespace: &Namespace) {
    let running = format!("{WORKERS} --field-selector status.phase=Running");
    eventually("the workers to stop", || namespace.pods(&running).is_empty().then_some(()));
}

#[test]
#[ignore = "needs the cluster"]
fn a_lost_worker_or_server_is_inconclusive_keeps_finished_stages_and_stops_the_load() {
    for (victim, reason) in [(WORKERS, "False WorkerLost"), ("app=llama", "False TargetChanged")] {
        let namespace = in_second_stage();
        namespace.kubectl(&format!("delete pod {} --wait=false", namespace.pods(victim)[0].0));
        let status = namespace.outcome("run", "Inconclusive");
        assert_eq!(condition(&status, "MeasurementValid").as_deref(), Some(reason));
        assert_eq!(status["summary"]["requests"]["sent"], 20);
        await_no_running_worker(&namespace);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn deleting_a_run_in_flight_stops_its_load_and_leaves_nothing() {
    let namespace = in_second_stage();
    namespace.kubectl("delete benchmarkrun/run");
    eventually("the children to go", || namespace.children().is_empty().then_some(()));
}

#[test]
#[ignore = "needs the cluster"]
fn a_replaced_operator_carries_on_and_nothing_is_sent_twice() {
    let namespace = Namespace::with_pool();
    let stage = json!({"rate": 10, "requests": 40});
    namespace.start_run("run", json!({"load": {"stages": [stage, stage, stage]}}));
    eventually("the first request", || (namespace.answered() != [0, 0]).then_some(()));
    namespace.kubectl("delete pods --namespace inferslo -l app.kubernetes.io/component=operator --grace-period=1");
    assert_eq!(namespace.outcome("run", "SloMet")["summary"]["requests"]["sent"], 120);
    assert_eq!(namespace.answered(), [60, 60]);
}
