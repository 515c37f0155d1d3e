//! The cause of a miss. Telling a slow pod from the others takes a quiet machine.

use serde_json::json;

use crate::{namespace::Namespace, release::Release};

#[test]
#[ignore = "needs the cluster"]
fn the_slow_pod_of_three_is_named_called_directly_or_behind_a_service_and_stays_named_after_a_pass() {
    Release::standard();
    let namespace = Namespace::with_pool();
    let mut slow = namespace.get("deployment/llama")["spec"]["template"].take();
    (slow["apiVersion"], slow["kind"], slow["metadata"]["name"]) = ("v1".into(), "Pod".into(), "llama-slow".into());
    slow["spec"]["containers"][0]["args"].as_array_mut().unwrap().push("--step-us=80000".into());
    namespace.apply(&slow);
    namespace.kubectl("wait --for=condition=Ready pod/llama-slow --timeout=2m");
    namespace.kubectl("expose deployment/llama --port=80 --target-port=8000");

    let workload = json!({"random": {"inputTokens": {"mean": 50}, "outputTokens": {"mean": 10}}});
    // A Service picks a pod for each connection, so the load must need many of those.
    let load = json!({"stages": [{"concurrency": 30, "requests": 300}], "maxSendLag": "1m"});
    let slo = json!({"tpot": "60ms", "attainmentPercent": 99.9});
    for (name, target) in [
        ("pods", json!({"inferencePool": {"name": "llama", "route": "Pods"}})),
        ("service", json!({"service": {"name": "llama"}})),
    ] {
        namespace.start_run(name, json!({"target": target, "workload": workload, "load": load, "slo": slo}));
        let status = namespace.outcome(name, "SloMissed");
        let (first, pods) = (&status["diagnosis"][0], &status["pods"]);
        assert!(first["cause"] == "SlowPod" && first["pod"] == "llama-slow", "{}", json!([status["diagnosis"], pods]));
        assert!(
            pods["count"] == 3 && pods["each"][0]["name"] == "llama-slow" && status["about"]["simulated"] == true,
            "{pods}"
        );
        assert!(status["conditions"][0]["message"].as_str().unwrap().contains("SlowPod: pod llama-slow"), "{status}");
    }

    namespace.edit("service", json!({"slo": {"tpot": "1m"}}));
    let status = namespace.outcome_of("service", 2, "SloMet");
    assert!(status["diagnosis"].is_null() && status["lastMiss"]["diagnosis"][0]["pod"] == "llama-slow", "{status}");
    assert_eq!(status["history"][1]["cause"], "SlowPod");
    assert!(namespace.kubectl("get events --field-selector=reason=SloMissed").contains("SlowPod: pod llama-slow"));
}
