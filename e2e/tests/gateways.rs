//! A pool behind a Gateway. The objects are real, and nginx stands for the proxy.

use serde_json::{Value, json};

use crate::{
    common::with,
    daemon::{Daemon, NODE_IP},
    namespace::{Namespace, assert_cause, eventually},
    targets::servers_like_llama,
};

const GROUP: &str = "gateway.networking.k8s.io";

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn pool(name: &str) -> Value {
    json!({"group": "inference.networking.k8s.io", "kind": "InferencePool", "name": name})
}

fn listener(port: u16, from: &str) -> Value {
    let allowed = json!({"namespaces": {"from": from}});
    json!({"name": from.to_lowercase(), "protocol": "HTTP", "port": port, "allowedRoutes": allowed})
}

fn apply_gateway(namespace: &Namespace, listeners: &[Value]) {
    namespace.apply(&object("Gateway", "edge", json!({"gatewayClassName": "nginx", "listeners": listeners})));
}

fn give_address(namespace: &Namespace) {
    let address = json!({"status": {"addresses": [{"value": NODE_IP}]}});
    namespace.kubectl(&format!("patch gateway/edge --subresource=status --type=merge --patch={address}"));
}

fn through_gateway() -> Value {
    json!({"target": {"inferencePool": {"name": "llama"}}})
}

#[test]
#[ignore = "needs the cluster"]
fn with_real_crds_a_pool_is_reached_through_its_gateway() {
    const PORT: u16 = 8088;
    let (namespace, edge) = (Namespace::with_pool(), Namespace::new());
    let servers = format!(
        "server {{ listen {NODE_IP}:{PORT} default_server; return 404; }}
        server {{
          listen {NODE_IP}:{PORT}; server_name llm.example.com;
          if ($http_x_pool != llama) {{ return 404; }}
          location /llama/ {{ proxy_pass http://pool/v1/; }}
        }}"
    );
    let proxy = Daemon::nginx(&namespace, &servers, &[], PORT);
    namespace.start_run("run", through_gateway());
    namespace.await_message("benchmarkrun/run", "no HTTPRoute leads to InferencePool llama");

    let rewrite = json!({"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/v1"}});
    let route = json!({
        "parentRefs": [{"name": "absent"}, {"name": "edge", "namespace": edge.0}],
        "hostnames": ["llm.example.com"],
        "rules": [{
            "matches": [{"path": {"value": "/llama"}, "headers": [{"name": "x-pool", "value": "llama"}]}],
            "filters": [{"type": "URLRewrite", "urlRewrite": rewrite}],
            "backendRefs": [pool("llama")],
        }],
    });
    namespace.apply(&object("HTTPRoute", "llama", route.clone()));
    let accepted = json!({"type": "Accepted", "status": "True", "reason": "Accepted", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let parent =
        json!({"parentRef": route["parentRefs"][1], "controllerName": "example.com/nginx", "conditions": [accepted]});
    let status = json!({"status": {"parents": [parent]}});
    namespace.kubectl(&format!("patch httproute/llama --subresource=status --type=merge --patch={status}"));
    apply_gateway(&edge, &[listener(1, "Same"), listener(PORT, "All")]);
    namespace.await_message("benchmarkrun/run", "Gateway edge has no address yet");

    give_address(&edge);
    let status = namespace.outcome("run", "SloMet");
    assert_eq!(status["target"]["url"], format!("http://{NODE_IP}:{PORT}/llama"));
    let passed_on = proxy.read("access.log").matches("POST /llama/completions HTTP/1.1\" 200").count();
    assert_eq!((passed_on, namespace.total_answered()), (40, 40));
    assert!(!status["warnings"].to_string().contains("nothing confirms"), "{}", status["warnings"]);

    namespace.apply(&object("HTTPRoute", "second", route));
    namespace.start_run("ambiguous", through_gateway());
    assert_cause(&namespace.outcome("ambiguous", "Aborted"), "TargetUnusable", "httpRoute");
}

#[test]
#[ignore = "needs the cluster"]
fn with_real_crds_a_pool_gets_no_verdict_on_what_another_answered() {
    const PORT: u16 = 8096;
    let (namespace, neighbour) = (Namespace::with_pool(), Namespace::new());
    namespace.apply(&servers_like_llama(&namespace, "Deployment", "other", json!({})));
    namespace.kubectl("rollout status deployment/other --timeout=3m");
    let (_, other) = namespace.pods("app=other").remove(0);
    let to_other = format!("server {{ listen {NODE_IP}:{PORT}; location / {{ proxy_pass http://{other}:8000; }} }}");
    let _proxy = Daemon::nginx(&namespace, &to_other, &[], PORT);
    apply_gateway(&namespace, &[listener(PORT, "All")]);
    give_address(&namespace);
    let route = |name, path, backends: Value| {
        let rule = json!({"matches": [{"path": {"value": path}}], "backendRefs": backends});
        object("HTTPRoute", name, json!({"parentRefs": [{"name": "edge", "namespace": namespace.0}], "rules": [rule]}))
    };
    let weighted = |ours: u32| {
        let backends = [("llama", ours), ("other", 100 - ours)].map(|it| with(pool(it.0), &json!({"weight": it.1})));
        route("to-llama", "/", json!(backends))
    };
    namespace.apply(&weighted(100));

    // No object shows that the proxy sends the requests elsewhere.
    namespace.start_run("diverted", through_gateway());
    assert_cause(&namespace.outcome("diverted", "Inconclusive"), "NotServed", "HTTPRoute to-llama");

    namespace
        .start_run("moved", with(through_gateway(), &json!({"load": {"stages": [{"rate": 2, "duration": "1h"}]}})));
    namespace.await_message("benchmarkrun/moved", "stage 1 of 1");
    namespace.apply(&weighted(0));
    assert_cause(&namespace.outcome("moved", "Inconclusive"), "TargetChanged", "HTTPRoute to-llama");

    namespace.apply(&weighted(100));
    neighbour.apply(&route("greedy", "/v1", json!([pool("other")])));
    namespace.start_run("shadowed", through_gateway());
    let outranked = format!("HTTPRoute to-llama is outranked by HTTPRoute {}/greedy", neighbour.0);
    assert_cause(&namespace.outcome("shadowed", "Aborted"), "TargetUnusable", &outranked);
    assert_eq!(namespace.total_answered(), 0);
}

#[test]
#[ignore = "needs the cluster"]
fn with_real_crds_a_route_of_another_namespace_leads_from_a_listener_set_to_the_older_of_two_pools() {
    const PORT: u16 = 8090;
    let (namespace, edge) = (Namespace::with_pool(), Namespace::new());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    edge.apply(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("listenersets.{GROUP}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": GROUP, "scope": "Namespaced", "names": {"kind": "ListenerSet", "plural": "listenersets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    let set =
        object("ListenerSet", "more", json!({"parentRef": {"name": "edge"}, "listeners": [listener(PORT, "Same")]}));
    eventually("the CRD", || (edge.try_kubectl("apply -f-", &set.to_string()).code == Some(0)).then_some(()));
    apply_gateway(&edge, &[listener(1, "Same")]);
    give_address(&edge);

    let older = "inference.networking.x-k8s.io";
    let backend = with(pool("llama"), &json!({"group": older, "namespace": namespace.0}));
    let route = json!({"parentRefs": [{"kind": "ListenerSet", "name": "more"}], "rules": [{"backendRefs": [backend]}]});
    edge.apply(&object("HTTPRoute", "llama", route));
    namespace.apply(&json!({
        "apiVersion": format!("{older}/v1alpha2"), "kind": "InferencePool", "metadata": {"name": "llama"},
        "spec": {"selector": {"app": "llama"}, "targetPortNumber": 8000, "extensionRef": {"name": "picker"}},
    }));
    namespace.kubectl(r#"patch inferencepools.inference.networking.k8s.io/llama --type=merge --patch={"spec":{"selector":{"matchLabels":{"app":"none"}}}}"#);

    // As an AI gateway does, it lists the models of all its pools.
    let servers = format!(
        r#"server {{
          listen {NODE_IP}:{PORT}; location / {{ proxy_pass http://pool; }}
          location = /v1/models {{ return 200 '{{"data": [{{"id": "of-another-pool"}}, {{"id": "sim"}}]}}'; }}
        }}"#
    );
    let _proxy = Daemon::nginx(&namespace, &servers, &[], PORT);
    namespace.start_run("run", through_gateway());
    assert_eq!(namespace.outcome("run", "SloMet")["models"][0]["name"], "sim");
    assert_eq!(namespace.total_answered(), 40);
}
