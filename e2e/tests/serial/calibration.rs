//! A LatencyModel that finds its own samples. How many its budget gives depends on a quiet machine.

use serde_json::{Value, json};

use crate::{
    common::manifest,
    namespace::{Namespace, eventually},
    release::Release,
    serving::{await_condition, predicted, ttft},
};

#[test]
#[ignore = "needs the cluster"]
fn a_pool_is_calibrated_and_served_and_a_slower_server_brings_a_new_model() {
    Release::standard();
    let namespace = Namespace::new();
    let deploy = |step_us: u32| {
        let flags =
            format!(r#"8000", --step-us, "{step_us}", --prefill-us, "{}", --max-num-seqs, "4"]"#, step_us / 200);
        namespace
            .try_kubectl("apply -f-", &include_str!("../../../config/demo/pool.yaml").replace("8000\"]", &flags))
            .succeeded();
    };
    deploy(20_000);
    let spec = json!({
        "target": {"inferencePool": {"name": "llama"}},
        "sources": {"calibration": {"budget": "35s", "maxInputTokens": 800}},
        "limits": {"maxNumSeqs": 4},
        "traffic": {
            "workload": {"random": {"inputTokens": {"mean": 200}, "outputTokens": {"mean": 10}}},
            "load": {"stages": [{"rate": 4, "duration": "1m"}]},
            "slo": {"ttft": "2s"},
            "pricePerHour": 2.5,
        },
        "objective": "Median",
        "gate": {"minSamples": 100},
        "predictor": {},
    });
    namespace.apply(&manifest("LatencyModel", "m", spec));
    let status = await_condition(&namespace, "Ready", "True Published");
    assert_eq!(status["predictorURL"], format!("http://m-predictor.{}.svc:8001", namespace.0));
    assert!(status["engine"]["used"] == true && status["engine"]["errorPercent"]["tpotP50"].is_number(), "{status}");
    assert!(status["plan"]["replicas"] == 1 && status["plan"]["costPerHour"] == 2.5, "{}", status["plan"]);
    let published = namespace.get("configmap/m-latency")["data"].take();
    let limits = serde_json::from_str::<Value>(published["engine.json"].as_str().unwrap()).unwrap()["limits"].take();
    assert_eq!((&limits["maxNumSeqs"], &limits["kvCacheTokens"]), (&json!(4), &json!(262_144)));
    assert!(published["card.yaml"].as_str().unwrap().contains("traffic: spec.traffic"), "{published}");
    let both = || Ok::<_, String>([ttft(&namespace)?, predicted(&namespace, "tpot_ms")?]);
    let before = eventually("a prediction", || both().ok());

    deploy(40_000);
    await_condition(&namespace, "Stale", "True ServerChanged");
    assert_eq!(both(), Ok(before));
    assert_eq!(await_condition(&namespace, "Stale", "False Current")["version"], 2);
    let after = eventually("the new model", || both().ok().filter(|after| *after != before));
    assert!(after[0] > before[0] && after[1] > before[1], "TTFT and TPOT went from {before:?} to {after:?}");

    namespace.kubectl("delete latencymodel/m");
    let all = "get benchmarkruns,deployments,services -oname -l app.kubernetes.io/managed-by=inferslo";
    eventually("the children to go", || (namespace.kubectl(all) + &namespace.children()).is_empty().then_some(()));
}
