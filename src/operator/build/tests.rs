use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, from_value, json};

use super::{settings::PodDefaults, *};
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

fn authority() -> String {
    rcgen::generate_simple_self_signed(["authority".into()]).unwrap().cert.pem()
}

fn template(defaults: &Value, options: Value) -> Value {
    let pod_defaults = PodDefaults::parse(&defaults.to_string()).unwrap();
    let (names, settings) = (JobNames("job".into()), PodSettings { pod_defaults, ..PodSettings::for_tests() });
    json!(request(&names, options).pod.template("job", [].into(), &settings).unwrap())
}

#[test]
fn a_default_reaches_the_pod_unless_the_resource_replaces_or_empties_it() {
    for (option, pointer, default, own, empty) in [
        ("nodeSelector", "/spec/nodeSelector", json!({"pool": "tools"}), json!({"zone": "a"}), json!({})),
        ("tolerations", "/spec/tolerations", json!([{"key": "tools"}]), json!([{"key": "load"}]), json!([])),
        ("imagePullSecrets", "/spec/imagePullSecrets", json!([{"name": "a"}]), json!([{"name": "b"}]), json!([])),
        ("ca", "/metadata/annotations/inferslo.dev~1ca", json!(authority()), json!(authority()), json!("")),
    ] {
        let given = |options| template(&json!({option: default}), options).pointer(pointer).cloned();
        assert_eq!(given(json!({})), Some(default.clone()), "{option}");
        assert_eq!(given(json!({option: own})), Some(own), "{option}");
        assert_eq!(given(json!({option: empty})).unwrap_or(empty.clone()), empty, "{option}");
    }
}

#[test]
fn a_resources_variables_replace_the_installers_and_neither_replaces_ours() {
    let plain = |name, value| json!({"name": name, "value": value});
    let secret = json!({"name": "HTTPS_PROXY", "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "url"}}});
    let defaults = [plain("https_proxy", "a"), plain("NO_PROXY", "b"), plain("INFERSLO_LOG_FORMAT", "text")];
    assert_eq!(
        template(&json!({"env": defaults}), json!({"env": [secret]}))["spec"]["containers"][0]["env"],
        json!([plain("NO_PROXY", "b"), secret, plain("INFERSLO_LOG_FORMAT", "json")])
    );
}

#[test]
fn a_default_that_would_be_lost_or_would_show_a_key_is_refused() {
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for (defaults, cause) in [
        (json!({"nodeSelecter": {}}), "jobs.nodeSelecter: unknown field"),
        (json!({"tolerations": [{"efect": "NoSchedule"}]}), "jobs.tolerations[0].efect: unknown field"),
        (json!({"env": [{"name": "A", "valueFrom": {"secretRef": {}}}]}), "jobs.env[0].valueFrom.secretRef"),
        (json!({"env": [{"name": "A", "value": 1}]}), "env[0].value"),
        (json!({"ca": "ca.pem"}), "not certificates in PEM"),
        (json!({"ca": authority() + &key}), "private key"),
    ] {
        let error = format!("{:#}", PodDefaults::parse(&defaults.to_string()).unwrap_err());
        assert!(error.contains(cause), "{error}");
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
        ("ca", json!("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")),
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
