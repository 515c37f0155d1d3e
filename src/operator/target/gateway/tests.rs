use serde_json::{Value, from_value, json};

use super::{
    listener::Listener,
    objects::{HttpRoute, Labels, Parent},
    way::{Finder, Way},
};
use crate::{
    operator::target::{Obstacle, pool::Pool},
    testing::spec,
};

const GROUP: &str = "inference.networking.k8s.io";
const API_PATH: &str = "/v1/completions";

fn backend(pool: &str) -> Value {
    json!({"group": GROUP, "kind": "InferencePool", "name": pool})
}

fn path(kind: &str, value: &str) -> Value {
    json!({"path": {"type": kind, "value": value}})
}

fn header(name: &str, value: &str) -> Value {
    json!({"headers": [{"name": name, "value": value}]})
}

/// It is named after its pool, is attached to the Gateway, and was made in `year`.
fn route(pool: &str, year: u32, matches: &[Value]) -> Value {
    json!({
        "metadata": {"name": pool, "namespace": "team", "creationTimestamp": format!("{year}-01-01T00:00:00Z")},
        "spec": {
            "parentRefs": [{"name": "edge", "namespace": "team"}],
            "rules": [{"matches": matches, "backendRefs": [backend(pool)]}],
        },
    })
}

fn ours(matches: &[Value]) -> Value {
    route("llm", 2020, matches)
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, field) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[field] = value;
    object
}

fn with_condition(route: Value, kind: &str, status: &str) -> Value {
    let conditions = json!([{"type": kind, "status": status, "reason": "Why"}]);
    let parents = json!([{"parentRef": route["spec"]["parentRefs"][0], "conditions": conditions}]);
    with(route, "/status", json!({"parents": parents}))
}

struct Scene {
    gateway: Value,
    spec: Value,
    labels: Option<Labels>,
    http_route: Option<&'static str>,
}

impl Scene {
    fn new() -> Self {
        let open = json!({"namespaces": {"from": "All"}});
        Self::with_listeners(json!([
            {"name": "tcp", "protocol": "TCP", "port": 1},
            {"name": "secure", "protocol": "HTTPS", "port": 443, "hostname": "*.example.com", "allowedRoutes": open},
            {"name": "plain", "protocol": "HTTP", "port": 80, "allowedRoutes": open},
        ]))
    }

    fn plain() -> Self {
        let open = json!({"namespaces": {"from": "All"}});
        Self::with_listeners(json!([{"name": "plain", "protocol": "HTTP", "port": 80, "allowedRoutes": open}]))
    }

    fn with_listeners(listeners: Value) -> Self {
        let status = json!({"addresses": [{"value": "10.0.0.9"}]});
        let gateway = json!({"metadata": {"name": "edge"}, "spec": {"listeners": listeners}, "status": status});
        Self { gateway, spec: json!({}), labels: None, http_route: None }
    }

    fn follow(&self, routes: &[Value]) -> Result<Way, Obstacle> {
        let routes: Vec<HttpRoute> = from_value(routes.into()).unwrap();
        let (namespace, name, groups) = ("team".into(), "llm".into(), vec![GROUP]);
        let pool = Pool { namespace, name, groups, selector: [].into(), ports: Vec::new(), is_h2c: false };
        let finder = Finder { routes: &routes, pool: &pool, spec: &spec(self.spec.clone()) };
        let route = finder.route(self.http_route)?;
        let (parent, gateway): (_, Parent) = (&route.spec.parent_refs[0], from_value(self.gateway.clone()).unwrap());
        let listeners = Listener::all_of(&parent.key(route), &gateway, &gateway);
        Ok(finder.ways(route, parent, &listeners, self.labels.as_ref())?.remove(0))
    }

    /// The whole URL of a request, or the obstacle's kind and message.
    fn url(&self, routes: &[Value]) -> String {
        match self.follow(routes) {
            Ok(Way { access, .. }) => {
                format!("{}{}", crate::client::root(&access.endpoints[0].url), &API_PATH[access.omitted.len()..])
            }
            Err(obstacle) => format!("{obstacle:?}"),
        }
    }
}

#[track_caller]
fn assert_says(found: &str, expected: &str) {
    assert!(found.contains(expected), "{found:?} lacks {expected:?}");
}

#[test]
fn a_request_is_shaped_to_match_the_route() {
    let refused = "Unusable(\"HTTPRoute llm has no match that a POST";
    for (matches, url) in [
        (vec![], ":80/v1/completions"),
        (vec![path("PathPrefix", "/")], ":80/v1/completions"),
        (vec![path("PathPrefix", "/v1")], ":80/v1/completions"),
        (vec![path("PathPrefix", "/v1/completions")], ":80/v1/completions"),
        (vec![path("PathPrefix", "/llama/")], ":80/llama/v1/completions"),
        (vec![path("PathPrefix", "/llama/v1")], ":80/llama/v1/completions"),
        (vec![path("Exact", "/llama/v1/completions")], ":80/llama/v1/completions"),
        (vec![path("PathPrefix", "/llama"), path("PathPrefix", "/")], ":80/v1/completions"),
        (vec![path("PathPrefix", "/v1/chat/completions")], refused),
        (vec![path("Exact", "/v1")], refused),
        (vec![path("RegularExpression", "/.*")], refused),
        (vec![json!({"method": "GET"})], refused),
        (vec![json!({"queryParams": [{"name": "a", "value": "b"}]})], refused),
        (vec![json!({"headers": [{"type": "RegularExpression", "name": "a", "value": ".*"}]})], refused),
    ] {
        assert_says(&Scene::new().url(&[ours(&matches)]), url);
    }
    assert_eq!(Scene::new().follow(&[ours(&[header("x-pool", "llm")])]).unwrap().access.headers["x-pool"], "llm");
}

#[test]
fn a_rewritten_path_arrives_as_the_apis_own_or_is_doubted() {
    for (matched, field, new, url, is_doubted) in [
        ("/llama", "replacePrefixMatch", "/", ":80/llama/v1/completions", false),
        ("/llama", "replacePrefixMatch", "/v1", ":80/llama/completions", false),
        ("/llama/", "replacePrefixMatch", "/v1/", ":80/llama/completions", false),
        ("/", "replacePrefixMatch", "/v1", ":80/completions", false),
        ("/v1", "replacePrefixMatch", "/", ":80/v1/v1/completions", false),
        ("/team/llm/v1/completions", "replacePrefixMatch", API_PATH, ":80/team/llm/v1/completions", false),
        ("/generate", "replacePrefixMatch", API_PATH, ":80/generate", false),
        ("/llama", "replaceFullPath", API_PATH, ":80/llama/v1/completions", false),
        ("/llama", "replacePrefixMatch", "/openai", ":80/llama/v1/completions", true),
        ("/chat", "replacePrefixMatch", "/v1/chat/completions", "Unusable", false),
        ("/chat", "replaceFullPath", "/v1/chat/completions", "Unusable", false),
    ] {
        let filters = json!([{"type": "URLRewrite", "urlRewrite": {"path": {field: new}}}]);
        let routes = [with(ours(&[path("PathPrefix", matched)]), "/spec/rules/0/filters", filters)];
        assert_says(&Scene::new().url(&routes), url);
        assert_eq!(Scene::new().follow(&routes).is_ok_and(|way| way.doubt.is_some()), is_doubted, "{matched} {new}");
    }
    let unchanged = Scene::new().follow(&[ours(&[path("PathPrefix", "/llama")])]).unwrap();
    assert_says(&unchanged.doubt.unwrap(), "HTTPRoute llm asks the servers for /llama/v1/completions");
}

#[test]
fn a_route_is_followed_only_if_it_outranks_every_other() {
    let (older, newer) = (|matches| route("other", 2010, matches), |matches| route("other", 2030, matches));
    let (prefix, exact) = ([path("PathPrefix", "/v1")], [path("Exact", API_PATH)]);
    let (post, by_header) = ([json!({"method": "POST"})], [header("x-tier", "gold")]);
    let (half_a_segment, chat) = ([path("PathPrefix", "/v1/comp")], [path("PathPrefix", "/v1/chat")]);
    let named = |route, host: &str| with(route, "/spec/hostnames", json!([host]));
    let elsewhere = with(older(&[]), "/metadata/namespace", json!("far"));
    for (case, ours, other, winner) in [
        ("the older", ours(&[]), older(&[]), "other"),
        ("the older", ours(&[]), newer(&[]), "llm"),
        ("by name", ours(&[]), route("abc", 2020, &[]), "abc"),
        ("by name", ours(&[]), route("xyz", 2020, &[]), "llm"),
        ("the longer prefix", ours(&[]), newer(&prefix), "other"),
        ("the longer prefix", ours(&prefix), older(&[]), "llm"),
        ("whole segments", ours(&[]), older(&half_a_segment), "llm"),
        ("another path", ours(&[]), older(&chat), "llm"),
        ("an exact path", ours(&[path("PathPrefix", API_PATH)]), newer(&exact), "other"),
        ("a method", ours(&by_header), newer(&post), "other"),
        ("more headers", ours(&by_header), older(&[]), "llm"),
        ("a header that we do not send", ours(&[]), older(&by_header), "llm"),
        ("a host name", named(ours(&[]), "llm.test"), older(&exact), "llm"),
        ("another host", ours(&[]), named(older(&[]), "other.test"), "llm"),
        ("the same host", named(ours(&[]), "llm.test"), named(older(&[]), "llm.test"), "other"),
        ("an exact host", named(ours(&[]), "llm.test"), named(older(&[]), "*.test"), "llm"),
        ("another namespace", ours(&[]), elsewhere, "far/other"),
        ("another gateway", ours(&[]), with(older(&[]), "/spec/parentRefs/0/name", json!("inner")), "llm"),
        ("another listener", ours(&[]), with(older(&[]), "/spec/parentRefs/0/sectionName", json!("tls")), "llm"),
        ("refused", ours(&[]), with_condition(older(&[]), "Accepted", "False"), "llm"),
        ("answers with a 500", ours(&[]), with_condition(older(&[]), "ResolvedRefs", "False"), "other"),
        ("a redirect", ours(&[]), with(older(&[]), "/spec/rules/0/backendRefs", json!([])), "other"),
    ] {
        let (found, outranked) = (Scene::plain().url(&[ours, other]), "Unusable(\"HTTPRoute llm is outranked by");
        let expected = if winner == "llm" { "http".into() } else { format!("{outranked} HTTPRoute {winner} ") };
        assert!(found.starts_with(&expected), "{case}: {found}");
    }
    let rules = json!([{"backendRefs": [backend("other")]}, {"backendRefs": [backend("llm")]}]);
    assert_says(&Scene::new().url(&[with(ours(&[]), "/spec/rules", rules)]), "another of its rules");
}

#[test]
fn a_match_of_the_pools_own_is_preferred_to_one_that_it_shares() {
    let service = |name, year| {
        let rewrite = json!([{"urlRewrite": {"path": {"replacePrefixMatch": "/"}}}]);
        let own = json!({"matches": [path("PathPrefix", &format!("/team/{name}"))], "filters": rewrite});
        let rules = [json!({"matches": [header("x-gateway-model-name", "llama")]}), own];
        let rules = rules.map(|rule| with(rule, "/backendRefs", json!([backend(name)])));
        with(route(name, year, &[]), "/spec/rules", json!(rules))
    };
    for year in [2010, 2030] {
        assert_says(&Scene::new().url(&[service("llm", 2020), service("other", year)]), ":80/team/llm/v1/");
    }
}

#[test]
fn the_runs_own_headers_and_models_count_in_the_ranking() {
    let by_model = |pool, model| route(pool, 2020, &[header("x-ai-eg-model", model)]);
    let pattern = json!({"headers": [{"type": "RegularExpression", "name": "X-Tier", "value": "go.*"}]});
    let (tiers, models) =
        ([ours(&[]), route("other", 2030, &[pattern])], [by_model("llm", "a"), by_model("other", "b")]);
    let headers = |tier| json!({"target": {"url": "http://gateway", "headers": {"x-tier": tier}}});
    for (routes, spec, expected) in [
        (&tiers, headers("gold"), "outranked by HTTPRoute other"),
        (&tiers, headers("ago"), "http://"),
        (&models, json!({}), "http://"),
        (&models, json!({"models": [{"name": "a"}]}), "http://"),
        (&models, json!({"models": [{"name": "a"}, {"name": "b"}]}), "outranked by HTTPRoute other"),
    ] {
        assert_says(&Scene { spec, ..Scene::plain() }.url(routes), expected);
    }
}

#[test]
fn the_listener_and_the_host_suit_both_route_and_gateway() {
    for (hostnames, parent, expected) in [
        (json!([]), json!({}), Some(("http://10.0.0.9:80", None))),
        (json!(["llm.test"]), json!({}), Some(("http://10.0.0.9:80", Some("llm.test")))),
        (json!([]), json!({"port": 443}), Some(("https://10.0.0.9:443", Some("inferslo.example.com")))),
        (
            json!(["llm.test", "llm.example.com"]),
            json!({"sectionName": "secure"}),
            Some(("https://10.0.0.9:443", Some("llm.example.com"))),
        ),
        (json!(["llm.test"]), json!({"sectionName": "secure"}), None),
        (json!([]), json!({"sectionName": "tcp"}), None),
    ] {
        let route = with(with(ours(&[]), "/spec/hostnames", hostnames), "/spec/parentRefs", json!([parent]));
        let access = Scene::new().follow(&[route]).ok().map(|way| way.access);
        let found = access.as_ref().map(|access| (&*access.endpoints[0].url, access.host.as_deref()));
        assert_eq!(found, expected, "{parent}");
    }
}

#[test]
fn only_a_listener_that_admits_the_route_is_called() {
    let route = with(ours(&[]), "/spec/parentRefs/0/namespace", json!("infra"));
    let selected = |tier| json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"tier": tier}}}});
    let (closed, open) = (json!({}), json!({"namespaces": {"from": "All"}}));
    let for_grpc = with(open.clone(), "/kinds", json!([{"kind": "GRPCRoute"}]));
    let scene = |[first, second]: [&Value; 2], knows_labels: bool| {
        let listener =
            |port, allowed| json!({"name": "any", "protocol": "HTTP", "port": port, "allowedRoutes": allowed});
        let labels = knows_labels.then(|| [("tier".into(), "gold".into())].into());
        Scene { labels, ..Scene::with_listeners(json!([listener(81, first), listener(82, second)])) }
    };
    for (allowed, knows_labels, expected) in [
        ([&closed, &open], true, ":82/"),
        ([&for_grpc, &open], true, ":82/"),
        ([&selected("tin"), &selected("gold")], true, ":82/"),
        ([&selected("gold"), &open], false, ":82/"),
        ([&closed, &selected("gold")], false, ":82/"),
        ([&closed, &selected("tin")], true, "Unusable(\"no listener of Gateway edge admits HTTPRoute llm"),
    ] {
        assert_says(&scene(allowed, knows_labels).url(std::slice::from_ref(&route)), expected);
    }
    assert_says(&scene([&closed; 2], true).url(&[with_condition(route, "Accepted", "True")]), ":81/");
}

#[test]
fn a_listener_that_its_gateway_refuses_is_not_called() {
    let mut scene = Scene::new();
    scene.gateway["status"]["listeners"] =
        json!([{"name": "plain", "conditions": [{"type": "Conflicted", "status": "True"}]}]);
    assert_says(&scene.url(&[ours(&[])]), "https://10.0.0.9:443/");
}

#[test]
fn several_routes_are_refused_unless_one_is_named_or_beside_the_pool() {
    let named = |name: &str| with(with(ours(&[]), "/metadata/name", json!(name)), "/spec/hostnames", json!([name]));
    let host =
        |http_route, routes: &[Value]| Scene { http_route, ..Scene::new() }.follow(routes).map(|it| it.access.host);
    let routes = [named("one"), named("two")];
    assert!(matches!(host(None, &routes), Err(Obstacle::Unusable(message)) if message.contains("(one, two)")));
    assert_eq!(host(Some("two"), &routes), Ok(Some("two".into())));
    assert!(matches!(host(Some("three"), &routes), Err(Obstacle::Wait(_))));

    let to_its_own_pool = with(named("far"), "/metadata/namespace", json!("far"));
    let to_ours = with(to_its_own_pool.clone(), "/spec/rules/0/backendRefs/0/namespace", json!("team"));
    assert!(matches!(host(None, &[to_its_own_pool]), Err(Obstacle::Wait(_))));
    assert_eq!(host(None, &[to_ours.clone(), named("one")]), Ok(Some("one".into())));
    assert_eq!(host(None, &[to_ours]), Ok(Some("far".into())));
}

#[test]
fn a_route_that_splits_or_is_refused_is_not_followed() {
    let weighted = |ours_weight: u32, theirs: u32| {
        let backends = [("llm", ours_weight), ("stable", theirs)].map(|it| with(backend(it.0), "/weight", json!(it.1)));
        with(ours(&[]), "/spec/rules/0/backendRefs", json!(backends))
    };
    let by_another_parent = with_condition(ours(&[]), "Accepted", "False");
    for (route, expected) in [
        (weighted(1, 0), "http://"),
        (weighted(10, 90), "Unusable(\"HTTPRoute llm splits"),
        (weighted(0, 100), "Wait(\"no HTTPRoute leads"),
        (with_condition(ours(&[]), "Accepted", "True"), "http://"),
        (with_condition(ours(&[]), "Accepted", "False"), "Wait(\"HTTPRoute llm is not served: Why"),
        (with_condition(ours(&[]), "ResolvedRefs", "False"), "Wait(\"HTTPRoute llm is not served: Why"),
        (with(by_another_parent, "/status/parents/0/parentRef/name", json!("inner")), "http://"),
    ] {
        assert_says(&Scene::new().url(&[route]), expected);
    }
}
