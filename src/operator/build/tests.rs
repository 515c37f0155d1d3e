use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, from_value, json};

use super::*;
use crate::{api::BenchmarkRun, operator::owner::Owner, pod::JobNames, testing::spec};

fn owner() -> Owner {
    let mut run = BenchmarkRun::new("run", spec(json!({})));
    (run.metadata.namespace, run.metadata.uid) = (Some("team".into()), Some("uid".into()));
    Owner::of(&run).unwrap()
}

fn request(names: &JobNames, options: Value) -> JobRequest<'_> {
    let rights = ConfigMapRights { write: vec!["result".into()], ..ConfigMapRights::default() };
    let pod =
        PodRequest { component: "worker", options: from_value(options).unwrap(), rights, ..PodRequest::default() };
    JobRequest::new(names, pod)
}

fn job(options: Value) -> Result<Value, InvalidPodOptions> {
    let pod_resources = from_value(json!({"requests": {"cpu": "1"}})).unwrap();
    let settings = PodSettings { pod_resources, ..PodSettings::for_tests() };
    request(&JobNames("job".into()), options).job(&owner(), &settings).map(|job| json!(job))
}

#[test]
fn a_job_belongs_to_its_resource_and_its_pods_meet_the_restricted_standard() {
    let job = job(json!({})).unwrap();
    let owner = json!({"apiVersion": "inferslo.dev/v1alpha1", "kind": "BenchmarkRun", "name": "run", "uid": "uid", "controller": true});
    let labels =
        json!({"app.kubernetes.io/managed-by": "inferslo", "inferslo.dev/owner-uid": "uid", "inferslo.dev/job": "job"});
    assert_eq!(job["metadata"], json!({"name": "job", "labels": labels, "ownerReferences": [owner]}));
    for (pointer, expected) in [
        ("/securityContext", json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})),
        ("/containers/0/securityContext/allowPrivilegeEscalation", json!(false)),
        ("/containers/0/securityContext/readOnlyRootFilesystem", json!(true)),
        ("/containers/0/securityContext/capabilities", json!({"drop": ["ALL"]})),
        ("/containers/0/args", json!(["worker", "--job", "job"])),
        ("/containers/0/resources", json!({"requests": {"cpu": "1"}})),
        ("/serviceAccountName", json!("job")),
        ("/restartPolicy", json!("Never")),
    ] {
        assert_eq!(job["spec"]["template"]["spec"].pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn each_pod_option_reaches_the_pod() {
    let affinity =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}});
    for (option, value, pointer) in [
        ("annotations", json!({"note": "kept"}), "/metadata/annotations"),
        ("resources", json!({"limits": {"memory": "1Gi"}}), "/spec/containers/0/resources"),
        ("nodeSelector", json!({"pool": "load"}), "/spec/nodeSelector"),
        ("tolerations", json!([{"key": "load", "operator": "Exists"}]), "/spec/tolerations"),
        ("affinity", affinity, "/spec/affinity"),
        ("imagePullSecrets", json!([{"name": "registry"}]), "/spec/imagePullSecrets"),
        ("serviceAccountName", json!("uploader"), "/spec/serviceAccountName"),
    ] {
        assert_eq!(job(json!({option: value})).unwrap()["spec"]["template"].pointer(pointer), Some(&value), "{option}");
    }
}

#[test]
fn our_labels_win_over_the_users() {
    let job =
        job(json!({"labels": {"team": "search", "inferslo.dev/job": "other", COMPONENT_LABEL: "other"}})).unwrap();
    let labels = &job["spec"]["template"]["metadata"]["labels"];
    assert_eq!(["team", "inferslo.dev/job", COMPONENT_LABEL].map(|key| &labels[key]), ["search", "job", "worker"]);
}

#[test]
fn an_option_that_no_pod_can_have_is_refused_by_name() {
    for (option, value) in [
        ("resources", json!({"limits": "plenty"})),
        ("tolerations", json!([{"tolerationSeconds": "long"}])),
        ("affinity", json!({"nodeAffinity": 1})),
        ("imagePullSecrets", json!([{"name": []}])),
    ] {
        assert_eq!(job(json!({option: value})).unwrap_err().to_string(), format!("spec.pod.{option}"));
    }
}

#[test]
fn a_pod_may_touch_only_the_config_maps_that_it_names_and_its_rights_go_with_its_orders() {
    let orders: ConfigMap = from_value(json!({"metadata": {"name": "job-orders", "uid": "orders"}})).unwrap();
    let rule = |verbs: &[&str], name| json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs, "resourceNames": [name]});
    for (options, account, is_ours) in
        [(json!({}), "job", true), (json!({"serviceAccountName": "uploader"}), "uploader", false)]
    {
        let Grant { account: made, role, binding } = request(&JobNames("job".into()), options).grant(&orders, &owner());
        assert_eq!(
            json!(role.rules),
            json!([rule(&["get", "list", "watch"], "job-orders"), rule(&["get", "update"], "result")])
        );
        assert_eq!(json!(binding.subjects), json!([{"kind": "ServiceAccount", "name": account, "namespace": "team"}]));
        assert_eq!(
            json!(role.metadata.owner_references),
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "job-orders", "uid": "orders"}])
        );
        assert_eq!((&*binding.role_ref.name, &binding.metadata), ("job", &role.metadata));
        assert_eq!(made.map(|made| made.metadata), is_ours.then_some(role.metadata));
    }
}
