//! Each kind of target.

use serde_json::{Value, json};

use crate::{
    common::with,
    namespace::{Namespace, assert_cause, condition},
};

#[test]
#[ignore = "needs the cluster"]
fn a_run_waits_for_a_missing_pool_and_says_so() {
    let namespace = Namespace::new();
    namespace.start_run("early", json!({"load": {"workers": 5}}));
    let status = namespace.await_message("benchmarkrun/early", "InferencePool llama does not exist");
    assert_eq!(
        (condition(&status, "Reconciling").as_deref(), &*namespace.children()),
        (Some("True WaitingForTarget"), "")
    );

    namespace.kubectl("apply -f config/demo/pool.yaml");
    namespace.outcome("early", "SloMet");
    assert_eq!(namespace.pods("app.kubernetes.io/component=worker").len(), 2, "one worker for each endpoint");
}

#[test]
#[ignore = "needs the cluster"]
fn old_pods_are_not_measured_while_a_rollout_is_held_back() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("rollout pause deployment/llama");
    namespace.kubectl("set env deployment/llama VERSION=2");
    namespace.start_run("run", json!({}));
    namespace.await_message("benchmarkrun/run", "Deployment llama is rolling out");
    namespace.kubectl("rollout resume deployment/llama");
    namespace.outcome("run", "SloMet");
    assert_eq!(namespace.answered(), [20, 20]);
}

#[test]
#[ignore = "needs the cluster"]
fn a_service_and_a_url_are_reached_by_name() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --port=80 --target-port=8000");
    let long_name = "a.name.with.dots.that.is.longer.than.the.sixty.three.characters.of.a.label";
    namespace.start_run(long_name, json!({"target": {"service": {"name": "llama"}, "protocol": "OpenAIChat"}}));
    let status = namespace.outcome(long_name, "SloMet");
    assert_eq!(status["target"]["url"], format!("http://llama.{}.svc:80", namespace.0));
    assert!(status["samples"]["reason"].as_str().unwrap().contains("route: Pods"));

    namespace.start_run("url", json!({"target": {"url": "http://llama"}, "slo": null}));
    namespace.outcome("url", "Measured");
    namespace.start_run("wrong-port", json!({"target": {"service": {"name": "llama", "port": 8000}}}));
    assert_eq!(
        condition(&namespace.outcome("wrong-port", "Aborted"), "Stalled").as_deref(),
        Some("True TargetUnusable")
    );

    namespace.kubectl("expose deployment/llama --name=headless --cluster-ip=None --port=80 --target-port=8000");
    namespace.start_run("headless", json!({"target": {"service": {"name": "headless"}}}));
    namespace.outcome("headless", "SloMet");
    assert_eq!(namespace.total_answered(), 120);
}

#[test]
#[ignore = "needs the cluster"]
fn with_real_crds_a_v1alpha2_pool_is_found() {
    let namespace = Namespace::with_pool();
    namespace.apply(&json!({
        "apiVersion": "inference.networking.x-k8s.io/v1alpha2", "kind": "InferencePool", "metadata": {"name": "older"},
        "spec": {"selector": {"app": "llama"}, "targetPortNumber": 8000, "extensionRef": {"name": "picker"}},
    }));
    namespace.start_run("run", json!({"target": {"inferencePool": {"name": "older", "route": "Pods"}}}));
    namespace.outcome("run", "SloMet");
    assert_eq!(namespace.answered(), [20, 20]);
}

/// More servers like the demo's, with the label `app: NAME`. `changes` go into the spec.
pub fn servers_like_llama(namespace: &Namespace, kind: &str, name: &str, changes: Value) -> Value {
    let mut template = namespace.get("deployment/llama")["spec"]["template"].take();
    template["metadata"]["labels"]["app"] = name.into();
    template["spec"]["terminationGracePeriodSeconds"] = 1.into();
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": with(spec, &changes)})
}

#[test]
#[ignore = "needs the cluster"]
fn the_servers_behind_a_router_are_named_apart_from_it() {
    let namespace = Namespace::with_pool();
    namespace.apply(&servers_like_llama(&namespace, "Deployment", "router", json!({})));
    namespace.kubectl("expose deployment/router --port=80 --target-port=8000");
    namespace.kubectl("rollout pause deployment/llama");
    namespace.kubectl("set env deployment/llama VERSION=2");
    let service = json!({"name": "router", "servers": {"selector": {"app": "llama"}, "port": 8000}});
    namespace.start_run("routed", json!({"target": {"service": service}}));
    namespace.await_message("benchmarkrun/routed", "Deployment llama is rolling out");
    namespace.kubectl("set env deployment/llama VERSION-");
    // This router answers by itself.
    let status = namespace.outcome("routed", "Inconclusive");
    assert_cause(&status, "NotServed", "160 tokens came back, but the servers' own counters show 0");

    namespace.start_run("direct", json!({"target": {"service": with(service, &json!({"route": "Pods"}))}}));
    namespace.outcome("direct", "SloMet");
    assert_eq!(namespace.answered(), [20, 20]);
}

#[test]
#[ignore = "needs the cluster"]
fn two_revisions_of_a_rollout_are_not_measured_as_one() {
    let namespace = Namespace::with_pool();
    for revision in ["stable", "canary"] {
        let mut replicas = servers_like_llama(&namespace, "ReplicaSet", "mixed", json!({}));
        let owner =
            json!({"apiVersion": "argoproj.io/v0", "kind": "Rollout", "name": "llm", "uid": "1", "controller": true});
        replicas["metadata"] = json!({"name": revision, "ownerReferences": [owner]});
        replicas["spec"]["template"]["metadata"]["labels"]["rollouts-pod-template-hash"] = revision.into();
        namespace.apply(&replicas);
    }
    namespace.kubectl("create service clusterip mixed --tcp=80:8000");
    let target = json!({"service": {"name": "mixed"}, "expectLabels": {"app": "mixed"}});
    namespace.start_run("run", json!({"target": target}));
    namespace.await_message("benchmarkrun/run", "Rollout llm is rolling out");
    namespace.kubectl("delete replicaset/stable");
    assert_eq!(namespace.outcome("run", "SloMet")["target"]["replicas"], 1);
}

#[test]
#[ignore = "needs the cluster"]
fn a_probe_measures_the_ready_pods_beside_one_that_cannot_be_scheduled() {
    let namespace = Namespace::with_pool();
    let mut apart = servers_like_llama(&namespace, "Deployment", "apart", json!({"replicas": 2}));
    let term = json!({"labelSelector": {"matchLabels": {"app": "apart"}}, "topologyKey": "kubernetes.io/hostname"});
    apart["spec"]["template"]["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    namespace.apply(&apart);
    namespace.kubectl("expose deployment/apart --port=80 --target-port=8000");
    namespace.start_run("run", json!({"target": {"service": {"name": "apart"}}}));
    namespace.await_message("benchmarkrun/run", "is not Ready (Unschedulable)");
    namespace.edit("run", json!({"mode": "Monitor"}));
    assert!(namespace.outcome("run", "SloMet")["warnings"].to_string().contains("cannot start"));
}
