//! A whole TuningStudy.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    namespace::{Namespace, assert_cause, condition, eventually},
    release::{OPERATORS, Release},
    studies::{STUDY, study, undersized_pool},
};

/// Of one replica of the Deployment as it now is, under the study's load.
fn good_fraction(namespace: &Namespace, name: &str) -> f64 {
    let spec = study(json!({}))["spec"].take();
    let load = json!({"workers": 1, "arrival": "Constant", "requestTimeout": "3s", "stages": [{"rate": 10, "duration": "6s"}]});
    namespace.start_run(name, json!({"workload": spec["workload"], "slo": spec["slo"], "load": load}));
    let status = namespace.await_status(&format!("benchmarkrun/{name}"), name, |status| status["outcome"].is_string());
    status["stages"][0]["outcomeValues"]["normalized_slo_goodput"].as_f64().unwrap()
}

#[test]
#[ignore = "needs the cluster"]
fn a_study_outlasts_a_restart_spares_the_original_and_recommends_what_a_fresh_run_confirms() {
    let (release, namespace) = (Release::standard(), undersized_pool());
    namespace.kubectl("expose deployment/llama --port=8000");
    let original = namespace.get("deployment/llama")["metadata"].take();
    namespace.apply(&study(json!({"maxTrials": 5, "output": {"configMap": "trials"}})));

    let (mut copies, mut has_restarted) = (BTreeSet::new(), false);
    let status = eventually("the study", || {
        let status = namespace.get(STUDY)["status"].take();
        let all = namespace.get("pods -l app.kubernetes.io/managed-by=inferslo,!inferslo.dev/job");
        copies.extend(all["items"].as_array().unwrap().iter().map(|copy| copy["metadata"]["uid"].to_string()));
        let selected = namespace.kubectl("get endpointslices -ojsonpath={.items[*].endpoints[*].targetRef.name}");
        assert!(!selected.contains("study") && namespace.pods("app=llama").len() == 2, "{selected}");
        if status["trials"][1]["state"] == "Running" && !std::mem::replace(&mut has_restarted, true) {
            release.home.kill(&release.home.pods(OPERATORS)[0].0);
        }
        Some(status).filter(|status| status["completedAt"].is_string())
    });
    assert_cause(&status, "Recommended", "up from");
    let (trials, recommendation) = (status["trials"].as_array().unwrap(), &status["recommendation"]);
    let settings: BTreeSet<_> =
        trials.iter().map(|it| format!("{} {}", it["maxNumSeqs"], it["maxNumBatchedTokens"])).collect();
    assert_eq!((settings.len(), copies.len(), has_restarted), (trials.len(), trials.len(), true));
    assert!(
        trials.iter().all(|trial| trial["summary"]["requests"]["sent"] == trials[0]["summary"]["requests"]["sent"])
    );
    let is_engines = |it: &Value| it["chosenBy"] == "Engine" && it["predictedEffect"].is_object();
    assert!(trials.iter().any(|trial| is_engines(trial) && trial["measuredEffect"].is_number()), "{status}");
    assert_eq!((namespace.get("deployment/llama")["metadata"].take(), namespace.total_answered()), (original, 0));
    let own = "get pods,benchmarkruns,configmaps -oname -l inferslo.dev/owner-uid,!inferslo.dev/job";
    eventually("the trials' requests to go", || namespace.kubectl(own).is_empty().then_some(()));
    assert_eq!(condition(&status, "Saved").as_deref(), Some("True Saved"));

    namespace.apply(&study(json!({"maxTrials": 2, "history": [{"configMap": "trials"}]})));
    let is_second = |status: &Value| status["study"] == 2 && status["trials"][1].is_object();
    assert!(namespace.await_status(STUDY, "a second study", is_second)["trials"][1]["predictedEffect"].is_object());
    namespace.kubectl(&format!("delete {STUDY}"));

    namespace.kubectl("scale deployment/llama --replicas=1");
    let before = good_fraction(&namespace, "before");
    namespace
        .kubectl(&format!("patch deployment/llama --type=json --patch={}", recommendation["patch"].as_str().unwrap()));
    let (after, promised) =
        (good_fraction(&namespace, "after"), &trials[recommendation["trial"].as_u64().unwrap() as usize - 1]);
    println!("good: {before} before, {after} after, and {} in the trial", promised["goodFraction"]);
    assert!(
        after > before + 0.5 && (after - promised["goodFraction"].as_f64().unwrap()).abs() < 0.1,
        "{before} {after}"
    );
}

#[test]
#[ignore = "needs the cluster"]
fn by_default_studies_are_off_and_say_so_and_the_operator_may_make_no_pod() {
    Release::with(json!({"tuning": {}}));
    let namespace = Namespace::new();
    namespace.apply(&study(json!({})));
    assert_eq!(
        condition(&namespace.await_message(STUDY, "tuning.enabled"), "Stalled").as_deref(),
        Some("True Disabled")
    );
    let may = namespace.try_kubectl("auth can-i create pods --as=system:serviceaccount:inferslo:inferslo", "");
    assert_eq!(may.stdout.trim(), "no");
}
