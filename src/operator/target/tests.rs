use k8s_openapi::api::core::v1::Pod;
use kube::api::DynamicObject;
use serde_json::{Value, from_value, json};

use super::{gateway::MatchedRoute, pods::ReadyPods, pool::Pool, resolve::behind_one_address, *};
use crate::{
    client::{Access, Endpoint},
    testing::spec,
};

const GROUP: &str = "inference.networking.k8s.io";

fn pod(name: &str, ip: &str, changes: Value) -> Pod {
    let mut pod = json!({
        "metadata": {"name": name, "uid": name},
        "spec": {"containers": [{"name": "server", "image": "vllm:1"}]},
        "status": {"podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, field) = pointer.rsplit_once('/').unwrap();
        pod.pointer_mut(parent).unwrap()[field] = value.clone();
    }
    from_value(pod).unwrap()
}

fn servers(pods: Vec<Pod>) -> Result<ReadyPods, Obstacle> {
    ReadyPods::rolled_out(pods, "app=llm".into(), "Service llm")
}

#[test]
fn both_versions_of_a_pool_read_alike_and_an_empty_selector_is_none() {
    let pool = Some(Pool { group: GROUP, selector: [("app".into(), "llm".into())].into(), ports: vec![8000] });
    assert_eq!(
        Pool::parse(GROUP, &json!({"selector": {"matchLabels": {"app": "llm"}}, "targetPorts": [{"number": 8000}]})),
        pool
    );
    assert_eq!(Pool::parse(GROUP, &json!({"selector": {"app": "llm"}, "targetPortNumber": 8000})), pool);
    assert_eq!(Pool::parse(GROUP, &json!({"selector": {}, "targetPortNumber": 8000})), None);
}

#[test]
fn each_active_port_of_each_pod_is_an_endpoint() {
    let pool = Pool { group: GROUP, selector: [].into(), ports: vec![8000, 8001] };
    let narrowed = pod("b", "fd00::2", json!({"/metadata/annotations": {"llm-d.ai/active-ports": "8001, 9000"}}));
    let urls: Vec<_> = pool
        .endpoints(&[pod("a", "10.0.0.1", json!({})), narrowed], "http")
        .into_iter()
        .map(|endpoint| endpoint.url)
        .collect();
    assert_eq!(urls, ["http://10.0.0.1:8000", "http://10.0.0.1:8001", "http://[fd00::2]:8001"]);
}

#[test]
fn a_target_waits_until_it_has_rolled_out() {
    let beside_a_ready_pod = |changes| vec![pod("a", "", json!({})), pod("b", "", changes)];
    for (pods, message) in [
        (vec![], "Service llm selects no pod with app=llm"),
        (beside_a_ready_pod(json!({"/status/conditions": []})), "Service llm is rolling out: pod b is not Ready"),
        (
            beside_a_ready_pod(json!({"/metadata/deletionTimestamp": "2026-01-01T00:00:00Z"})),
            "Service llm is rolling out: pod b is terminating",
        ),
    ] {
        assert_eq!(servers(pods).err(), Some(Obstacle::Wait(message.into())));
    }
}

#[test]
fn the_fingerprint_follows_what_makes_a_server_fast_and_not_its_replicas() {
    let fingerprint = |pods| servers(pods).unwrap().snapshot().status.fingerprint;
    let plain = fingerprint(vec![pod("a", "", json!({}))]);
    assert_eq!(fingerprint(vec![pod("b", "", json!({})), pod("c", "", json!({}))]), plain);
    for change in [
        json!({"/spec/containers/0/image": "vllm:2"}),
        json!({"/spec/containers/0/args": ["--max-num-seqs=8"]}),
        json!({"/spec/containers/0/resources": {"limits": {"nvidia.com/gpu": "2"}}}),
        json!({"/spec/nodeSelector": {"nvidia.com/gpu.product": "H100"}}),
    ] {
        assert_ne!(fingerprint(vec![pod("a", "", change.clone())]), plain, "{change}");
    }
}

#[test]
fn the_fingerprint_of_a_pod_never_changes_so_an_upgrade_looks_like_no_rollout() {
    let changes = json!({
        "/metadata/labels": {"pod-template-hash": "a", "controller-revision-hash": "b", "rollouts-pod-template-hash": "c"},
        "/spec/containers/0/command": ["vllm", "serve"],
        "/spec/containers/0/args": ["--max-num-seqs=8"],
        "/spec/containers/0/resources": {"limits": {"nvidia.com/gpu": "2", "memory": "8Gi"}},
        "/spec/nodeSelector": {"nvidia.com/gpu.product": "H100"},
    });
    let hashes = [changes, json!({})].map(|changes| {
        let status = servers(vec![pod("a", "", changes)]).unwrap().snapshot().status;
        format!("{} {}", status.fingerprint.unwrap(), status.templates[0])
    });
    assert_eq!(hashes, ["4f0e5e6f 83bdca32", "c75a42ec d5f6c7a8"]);
}

#[test]
fn workers_that_share_an_address_take_no_samples() {
    for (workers, watched) in [(1, true), (2, false)] {
        let spec = spec(json!({"load": {"workers": workers, "stages": []}}));
        let resolved = behind_one_address(Access::single(Endpoint::server("http://server")), None, &spec);
        assert_eq!(resolved.access.endpoints[0].metrics_url.is_some(), watched);
    }
}

fn route(name: &str, hostnames: Value, matches: Value) -> DynamicObject {
    let rules = json!([
        {"backendRefs": [{"kind": "Service", "name": "llm"}]},
        {"matches": matches, "backendRefs": [{"group": GROUP, "kind": "InferencePool", "name": "llm"}]},
    ]);
    from_value(json!({"metadata": {"name": name}, "spec": {"hostnames": hostnames, "rules": rules}})).unwrap()
}

fn follow(routes: &[DynamicObject], http_route: Option<&str>, parent: Value) -> Result<Access, Obstacle> {
    let gateway = json!({
        "metadata": {"name": "edge"},
        "spec": {"listeners": [
            {"name": "tcp", "protocol": "TCP", "port": 1},
            {"name": "secure", "protocol": "HTTPS", "port": 443, "hostname": "*.example.com"},
            {"name": "plain", "protocol": "HTTP", "port": 80},
        ]},
        "status": {"addresses": [{"value": "10.0.0.9"}]},
    });
    let pool = from_value(json!({"name": "llm", "httpRoute": http_route})).unwrap();
    MatchedRoute::choose(routes, &pool, GROUP, "/v1/completions")?.through_gateway(
        &from_value(gateway).unwrap(),
        &parent,
        false,
    )
}

#[test]
fn a_request_is_shaped_to_match_the_route() {
    let path = |kind, value| json!([{"path": {"type": kind, "value": value}}]);
    for (matches, url) in [
        (json!(null), Some("http://10.0.0.9:80")),
        (path("PathPrefix", "/"), Some("http://10.0.0.9:80")),
        (path("PathPrefix", "/v1"), Some("http://10.0.0.9:80")),
        (path("PathPrefix", "/v1/completions"), Some("http://10.0.0.9:80")),
        (path("PathPrefix", "/llama/"), Some("http://10.0.0.9:80/llama")),
        (path("PathPrefix", "/llama/v1"), Some("http://10.0.0.9:80/llama")),
        (path("Exact", "/llama/v1/completions"), Some("http://10.0.0.9:80/llama")),
        (path("PathPrefix", "/v1/chat/completions"), None),
        (path("Exact", "/v1"), None),
        (path("RegularExpression", "/.*"), None),
        (json!([{"method": "GET"}]), None),
        (json!([{"headers": [{"type": "RegularExpression", "name": "a", "value": ".*"}]}]), None),
    ] {
        let access = follow(&[route("r", json!(null), matches.clone())], None, json!({}));
        assert_eq!(access.ok().map(|access| access.endpoints[0].url.clone()).as_deref(), url, "{matches}");
    }
    let by_header = route("r", json!(null), json!([{"headers": [{"name": "x-pool", "value": "llm"}]}]));
    assert_eq!(follow(&[by_header], None, json!({})).unwrap().headers["x-pool"], "llm");
}

#[test]
fn the_listener_and_the_host_suit_both_route_and_gateway() {
    for (hostnames, parent, expected) in [
        (json!(null), json!({}), Some(("http://10.0.0.9:80", None))),
        (json!(["llm.test"]), json!({}), Some(("http://10.0.0.9:80", Some("llm.test")))),
        (json!(null), json!({"port": 443}), Some(("https://10.0.0.9:443", Some("inferslo.example.com")))),
        (
            json!(["llm.test", "llm.example.com"]),
            json!({"sectionName": "secure"}),
            Some(("https://10.0.0.9:443", Some("llm.example.com"))),
        ),
        (json!(["llm.test"]), json!({"sectionName": "secure"}), None),
        (json!(null), json!({"sectionName": "tcp"}), None),
    ] {
        let access = follow(&[route("r", hostnames, json!(null))], None, parent.clone()).ok();
        assert_eq!(
            access.as_ref().map(|access| (&*access.endpoints[0].url, access.host.as_deref())),
            expected,
            "{parent}"
        );
    }
}

#[test]
fn several_routes_are_refused_unless_one_is_named() {
    let routes = ["one", "two"].map(|name| route(name, json!([name]), json!(null)));
    assert!(
        matches!(follow(&routes, None, json!({})), Err(Obstacle::Unusable(message)) if message.contains("(one, two)"))
    );
    assert_eq!(follow(&routes, Some("two"), json!({})).unwrap().host.as_deref(), Some("two"));
    assert!(matches!(follow(&routes, Some("three"), json!({})), Err(Obstacle::Wait(_))));
}

#[test]
fn a_route_that_would_measure_something_else_is_not_followed() {
    let weighted = |ours: u32, theirs: u32| {
        let mut route = route("r", json!(null), json!(null));
        let backend = |name, weight| json!({"group": GROUP, "kind": "InferencePool", "name": name, "weight": weight});
        route.data["spec"]["rules"][1]["backendRefs"] = json!([backend("llm", ours), backend("stable", theirs)]);
        route
    };
    assert!(follow(&[weighted(1, 0)], None, json!({})).is_ok());
    assert!(matches!(follow(&[weighted(10, 90)], None, json!({})), Err(Obstacle::Unusable(_))));
    assert!(matches!(follow(&[weighted(0, 100)], None, json!({})), Err(Obstacle::Wait(_))));
    for (kind, status, served) in
        [("Accepted", "True", true), ("Accepted", "False", false), ("ResolvedRefs", "False", false)]
    {
        let mut route = weighted(1, 0);
        route.data["status"] =
            json!({"parents": [{"conditions": [{"type": kind, "status": status, "reason": "Why"}]}]});
        assert_eq!(follow(&[route], None, json!({})).is_ok(), served);
    }
}
