//! Each kind of target.

use serde_json::{Value, json};

use crate::{
    daemon::{Daemon, NODE_IP},
    namespace::{Namespace, condition},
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

const GATEWAY_PORT: u16 = 8088;

/// Passes on only the requests that match the test's HTTPRoute.
fn proxy(namespace: &Namespace) -> Daemon {
    let servers = format!(
        "server {{ listen {NODE_IP}:{GATEWAY_PORT} default_server; return 404; }}
        server {{
          listen {NODE_IP}:{GATEWAY_PORT}; server_name llm.example.com;
          if ($http_x_pool != llama) {{ return 404; }}
          location /llama/ {{ proxy_pass http://pool/; }}
        }}"
    );
    Daemon::nginx(namespace, &servers, &[], GATEWAY_PORT)
}

fn gateway_api(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "gateway.networking.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

#[test]
#[ignore = "needs the cluster"]
fn with_real_crds_a_pool_is_reached_through_its_gateway() {
    let (namespace, edge) = (Namespace::with_pool(), Namespace::new());
    let proxy = proxy(&namespace);
    let through_gateway = json!({"target": {"inferencePool": {"name": "llama"}}});
    namespace.start_run("run", through_gateway.clone());
    namespace.await_message("benchmarkrun/run", "no HTTPRoute leads to InferencePool llama");

    let route = json!({
        "parentRefs": [{"name": "edge", "namespace": edge.0}],
        "hostnames": ["llm.example.com"],
        "rules": [{
            "matches": [{"path": {"value": "/llama"}, "headers": [{"name": "x-pool", "value": "llama"}]}],
            "backendRefs": [{"group": "inference.networking.k8s.io", "kind": "InferencePool", "name": "llama"}],
        }],
    });
    namespace.apply(&gateway_api("HTTPRoute", "llama", route.clone()));
    let listeners = json!([{"name": "http", "protocol": "HTTP", "port": GATEWAY_PORT}]);
    edge.apply(&gateway_api("Gateway", "edge", json!({"gatewayClassName": "nginx", "listeners": listeners})));
    namespace.await_message("benchmarkrun/run", "Gateway edge has no address yet");

    let address = json!({"status": {"addresses": [{"value": NODE_IP}]}});
    edge.kubectl(&format!("patch gateway/edge --subresource=status --type=merge --patch={address}"));
    let status = namespace.outcome("run", "SloMet");
    assert_eq!(status["target"]["url"], format!("http://{NODE_IP}:{GATEWAY_PORT}/llama"));
    let passed_on = proxy.read("access.log").matches("POST /llama/v1/completions HTTP/1.1\" 200").count();
    assert_eq!((passed_on, namespace.total_answered()), (40, 40));

    namespace.apply(&gateway_api("HTTPRoute", "second", route));
    namespace.start_run("ambiguous", through_gateway);
    assert!(namespace.outcome("ambiguous", "Aborted")["message"].as_str().unwrap().contains("httpRoute"));
}
