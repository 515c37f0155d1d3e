//! The objects that a run is launched with.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde_json::Value;

use super::*;
use crate::{
    operator::{build::PodSettings, owner::Owner, queue::HOLDS_PODS_LABEL},
    pod::JobNames,
};

fn job(changes: Value) -> Value {
    let world = World::at(Command::Prepare);
    let mut config = world.seen.orders.unwrap().config;
    config.spec = spec(changes);
    let names = JobNames("job".into());
    json!(build::workers(&config, &names).job(&Owner::of(&world.run).unwrap(), &PodSettings::for_tests()).unwrap())
}

#[test]
fn the_orders_come_first_and_hold_the_targets_pods_until_the_run_stops() {
    let world = World::at(Command::Prepare);
    let (orders, owner) = (world.seen.orders.unwrap(), Owner::of(&world.run).unwrap());
    let mut made = build::config_maps(&orders, &JobNames("j".into()), &owner).unwrap();
    let with_label = |made: &[_], label| -> Vec<String> {
        made.iter().filter(|it: &&ConfigMap| it.labels().contains_key(label)).map(ResourceExt::name_any).collect()
    };
    assert_eq!(
        with_label(&made, "inferslo.dev/job"),
        ["j-orders", "j-ledger", "j-samples-0", "j-result-0", "j-samples-1", "j-result-1"]
    );
    assert_eq!(with_label(&made, names::SAMPLES_LABEL), ["j-samples-0", "j-samples-1"]);
    assert_eq!(with_label(&made, HOLDS_PODS_LABEL), ["j-orders"]);
    build::put_command(Command::Stop, &mut made[0]).unwrap();
    assert!(with_label(&made, HOLDS_PODS_LABEL).is_empty());
}

#[test]
fn each_worker_runs_once_and_an_eviction_fails_the_job() {
    let spec = job(json!({}))["spec"].take();
    assert_eq!([&spec["completions"], &spec["parallelism"], &spec["backoffLimit"]], [2, 2, 0]);
    let rule = json!({"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]});
    assert_eq!(spec["podFailurePolicy"]["rules"], json!([rule]));
}

#[test]
fn the_files_of_a_spec_are_mounted_read_only_and_only_its_own_baseline_may_be_missing() {
    let report =
        json!({"file": {"configMap": {"name": "last", "key": "report.json"}}, "maxRegressionPercent": {"goodput": 5}});
    let tls = |tls| json!({"target": {"url": "https://server", "tls": tls}});
    let on_claim = |path| json!({"pvc": {"name": "data", "path": path}});
    let mut two_on_a_claim = tls(json!({"ca": on_claim("ca.pem")}));
    two_on_a_claim["tokenizer"] = json!({"file": on_claim("tokenizer.json")});
    for (changes, path, mut volume) in [
        (json!({"baseline": report}), "/configmaps/last", json!({"configMap": {"name": "last"}})),
        (
            json!({"baseline": report, "output": {"configMap": "last"}}),
            "/configmaps/last",
            json!({"configMap": {"name": "last", "optional": true}}),
        ),
        (two_on_a_claim, "/claims/data", json!({"persistentVolumeClaim": {"claimName": "data", "readOnly": true}})),
        (tls(json!({"clientCertSecret": "me"})), "/client-identity", json!({"secret": {"secretName": "me"}})),
    ] {
        let pod = job(changes)["spec"]["template"]["spec"].take();
        volume["name"] = json!("volume-0");
        assert_eq!(pod["volumes"], json!([volume, {"name": "volume-1", "emptyDir": {}}]));
        let mount = |name, path, read_only| json!({"name": name, "mountPath": path, "readOnly": read_only});
        assert_eq!(
            pod["containers"][0]["volumeMounts"],
            json!([mount("volume-0", path, true), mount("volume-1", "/tmp", false)])
        );
    }
}

#[test]
fn keys_come_from_secrets_and_only_those_of_the_bucket_may_be_missing() {
    let key = |key| json!({"name": "keys", "key": key});
    let job = job(json!({
        "target": {"url": "http://server", "apiKey": {"secretKeyRef": key("api")}},
        "tokenizer": {"huggingFace": {"repo": "org/model", "tokenSecretRef": key("hub")}},
        "output": {"bucket": {"url": "s3://bench", "credentialsSecret": "bucket"}},
    }));
    let variables = job["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
    for (name, source) in [
        ("INFERSLO_API_KEY", key("api")),
        ("HF_TOKEN", key("hub")),
        ("AWS_ACCESS_KEY_ID", json!({"name": "bucket", "key": "AWS_ACCESS_KEY_ID", "optional": true})),
    ] {
        assert!(variables.contains(&json!({"name": name, "valueFrom": {"secretKeyRef": source}})), "{name}");
    }
}
