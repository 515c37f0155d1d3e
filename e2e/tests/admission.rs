//! What the API server refuses, and what it lets our pods do.

use serde_json::json;

use crate::{
    common::{check_refusals, finish},
    namespace::{Namespace, in_cluster},
};

#[test]
#[ignore = "needs the cluster"]
fn the_api_server_refuses_an_invalid_spec_and_names_its_field() {
    let namespace = Namespace::new();
    check_refusals(|manifest| {
        let finished = namespace.try_kubectl("create -f-", &manifest.to_string());
        assert_eq!(finished.code, Some(1), "{manifest}");
        finished.stderr
    });
}

#[test]
#[ignore = "needs the cluster"]
fn a_new_resource_has_a_status_that_no_gate_passes_and_draws_no_warning() {
    let finished = Namespace::new().try_kubectl("create --dry-run=server -f config/samples -ojsonpath={.status}", "");
    assert_eq!((&*finished.stderr, finished.stdout), ("", r#"{"observedGeneration":-1}"#.repeat(3)));
}

#[test]
#[ignore = "needs the cluster"]
fn the_operator_and_the_workers_can_do_only_what_they_need() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({}));
    namespace.outcome("run", "SloMet");
    let job = namespace.kubectl("get jobs -ojsonpath={.items[0].metadata.name}");
    namespace.start_run("with-its-own-maps", json!({}));
    namespace.outcome("with-its-own-maps", "SloMet");
    let other = namespace.kubectl("get jobs -ojsonpath={.items[1].metadata.name}");
    let (operator, worker) = ("inferslo:inferslo".to_owned(), format!("{}:{job}", namespace.0));
    for (account, request, allowed) in [
        (&operator, "create jobs".to_owned(), true),
        (&operator, "get secrets".into(), false),
        (&operator, "update benchmarkruns".into(), false),
        (&operator, "escalate roles".into(), false),
        (&operator, "update deployments".into(), false),
        (&operator, "bind roles".into(), false),
        (&worker, format!("update configmap/{job}-result-0"), true),
        (&worker, format!("update configmap/{job}-orders"), false),
        (&worker, format!("get configmap/{job}-ledger"), false),
        (&worker, "get configmap/kube-root-ca.crt".into(), false),
        (&worker, format!("update configmap/{other}-result-0"), false),
        (&worker, format!("get configmap/{other}-orders"), false),
        (&worker, "list configmaps".into(), false),
        (&worker, "create configmaps".into(), false),
        (&worker, "get secrets".into(), false),
        (&worker, "update benchmarkruns --subresource=status".into(), false),
    ] {
        let ask = format!("auth can-i {request} --namespace {} --as system:serviceaccount:{account}", namespace.0);
        let answer = finish(in_cluster("kubectl").args(ask.split(' ')), "").stdout;
        assert_eq!(answer.trim(), if allowed { "yes" } else { "no" }, "{ask}");
    }
}
