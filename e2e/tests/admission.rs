//! What the API server refuses, and what it lets our pods do.

use serde_json::{Value, json};

use crate::{
    common::{check_refusals, finish, manifest},
    etcd,
    namespace::{Namespace, condition, eventually, in_cluster, run},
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

#[test]
#[ignore = "needs the cluster"]
fn a_namespaces_viewers_read_the_resources_its_editors_write_them_and_nobody_writes_a_status() {
    let namespace = Namespace::new();
    for (role, expected) in [("view", "yes no no"), ("edit", "yes yes no"), ("admin", "yes yes no")] {
        namespace.kubectl(&format!("create rolebinding {role} --clusterrole={role} --user={role}"));
        for kind in ["benchmarkruns", "latencymodels", "tuningstudies"] {
            let asks = [format!("list {kind}"), format!("create {kind}"), format!("patch {kind} --subresource=status")];
            let answer = |ask| namespace.try_kubectl(&format!("auth can-i {ask} --as={role}"), "").stdout;
            assert_eq!(asks.map(answer).concat().trim().replace('\n', " "), expected, "{role} {kind}");
        }
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_stored_misspelling_works_with_a_warning_and_can_be_updated_but_not_added_to() {
    let namespace = Namespace::with_pool();
    let pod = json!({"tolerations": [{"key": "load", "efect": "NoSchedule"}]});
    let mut run = run("run", json!({"pod": pod}));
    let apply =
        |object: &Value| namespace.try_kubectl("apply --server-side --force-conflicts -f-", &object.to_string());
    for mut new in [
        run.clone(),
        manifest("LatencyModel", "new", json!({"sources": {"runs": {}}})),
        serde_saphyr::from_str(include_str!("../../config/samples/llama-tuning.yaml")).unwrap(),
    ] {
        new["spec"]["pod"] = pod.clone();
        let refusal = apply(&new).stderr;
        assert!(refusal.contains("spec.pod.tolerations[].efect: unknown field"), "{refusal}");
    }

    let mut stored = run.clone();
    stored["metadata"] = json!({"name": "run", "namespace": namespace.0, "uid": namespace.0, "generation": 1});
    etcd::restore(&stored);
    let status = namespace.outcome("run", "SloMet");
    assert_eq!(condition(&status, "UnknownFields").as_deref(), Some("True FieldsIgnored"));
    let warnings = namespace.get("events --field-selector reason=FieldsIgnored,type=Warning")["items"].take();
    assert!(warnings[1].is_null() && warnings[0]["message"].to_string().contains("tolerations[0].efect"), "{warnings}");

    run["spec"]["historyLimit"] = 3.into();
    run["spec"]["pod"]["tolerations"][0]["key"] = "other".into();
    apply(&run).succeeded();
    assert_eq!(namespace.get("benchmarkrun/run")["spec"]["pod"], run["spec"]["pod"]);
    run["spec"]["pod"]["resources"] = json!({"limit": {}});
    let refusal = apply(&run).stderr;
    assert!(refusal.contains("spec.pod.resources.limit") && !refusal.contains("].efect"), "{refusal}");

    run["spec"]["pod"] = json!({"tolerations": []});
    apply(&run).succeeded();
    let warning = || condition(&namespace.get("benchmarkrun/run")["status"], "UnknownFields");
    eventually("the warning to go", || warning().is_none().then_some(()));
}
