//! The chart's values.

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish},
    namespace::{Namespace, WORKERS, in_cluster},
};

fn template(namespace: &str, values: Value) -> Finished {
    let arguments = ["template", "inferslo", "charts/inferslo", "--namespace", namespace, "--values=-"];
    finish(in_cluster("helm").args(arguments), &values.to_string())
}

/// The objects of one `kind` that the chart makes.
pub fn rendered(namespace: &str, values: Value, kind: &str) -> Vec<Value> {
    let all: Vec<Value> = serde_saphyr::from_multiple(&template(namespace, values).succeeded()).unwrap();
    all.into_iter().filter(|object| object["kind"] == kind).collect()
}

/// A label selector as kubectl takes it.
pub fn selector(selector: &Value) -> String {
    let labels = selector["matchLabels"].as_object().unwrap().iter().map(|(key, value)| format!("{key}={value}"));
    let sets = selector["matchExpressions"].as_array().into_iter().flatten();
    let sets = sets.map(|it| format!("{} in {}", it["key"], it["values"]).replace('[', "(").replace(']', ")"));
    labels.chain(sets).collect::<Vec<_>>().join(",").replace('"', "")
}

#[test]
#[ignore = "needs the cluster"]
fn a_wrong_value_is_refused_by_name() {
    for (values, name) in [
        (json!({"replica": 2}), "replica"),
        (json!({"logFormat": "xml"}), "logFormat"),
        (json!({"namespaces": ["a,b"]}), "namespaces"),
        (json!({"monitoring": {"alerts": "yes"}}), "alerts"),
        (json!({"jobs": {"tolerations": [{"efect": "NoSchedule"}]}}), "efect"),
        (json!({"jobs": {"ca": "ca.pem"}}), "ca.pem"),
    ] {
        let finished = template("inferslo", values);
        assert!(finished.code == Some(1) && finished.stderr.contains(name), "{}", finished.stderr);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_vendors_version_is_taken_and_an_older_one_is_not() {
    for (version, is_taken) in [("v1.30.0-gke.1167000", true), ("v1.30.4-eks-a737599", true), ("v1.29.15", false)] {
        let finished = finish(in_cluster("helm").args(["template", "charts/inferslo", "--kube-version", version]), "");
        assert_eq!(finished.code == Some(0), is_taken, "{version}: {}", finished.stderr);
    }
}

#[test]
#[ignore = "needs the cluster"]
fn cluster_wide_objects_follow_their_values_and_a_confined_release_has_none_unasked() {
    for (values, counts) in [
        (json!({}), [3, 1]),
        (json!({"aggregateRoles": false, "admissionPolicy": false}), [1, 0]),
        (json!({"namespaces": ["a"]}), [0, 0]),
        (json!({"namespaces": ["a"], "aggregateRoles": true, "admissionPolicy": true}), [2, 1]),
    ] {
        let count = |kind| rendered("inferslo", values.clone(), kind).len();
        assert_eq!(["ClusterRole", "ValidatingAdmissionPolicy"].map(count), counts, "{values}");
    }
}

/// This cluster's network does not enforce them.
#[test]
#[ignore = "needs the cluster"]
fn the_network_policies_are_valid_and_select_our_pods_and_no_others() {
    let namespace = Namespace::with_pool();
    namespace.start_run("run", json!({"pod": {"labels": {"team": "llm"}}}));
    namespace.outcome("run", "SloMet");
    let values = json!({"networkPolicy": {"enabled": true, "namespaces": [namespace.0], "predictorsFrom": []}});
    let policies = rendered("inferslo", values, "NetworkPolicy");
    let selected = |policy: &Value| {
        finish(in_cluster("kubectl").args(["create", "--dry-run=server", "-f-"]), &policy.to_string()).succeeded();
        let (place, pods) =
            (policy["metadata"]["namespace"].as_str().unwrap(), selector(&policy["spec"]["podSelector"]));
        let names = finish(in_cluster("kubectl").args(["get", "pods", "-oname", "-n", place, "-l", &pods]), "");
        (names.succeeded().lines().count(), policy["spec"]["ingress"].is_array())
    };
    assert_eq!(policies.iter().map(selected).collect::<Vec<_>>(), [(1, true), (2, false), (0, false)]);
    let dns_ports = policies[1]["spec"]["egress"][1]["ports"].as_array().unwrap().iter().map(|it| &it["port"]);
    assert_eq!(Vec::from_iter(dns_ports), [53, 53, 5353, 5353]);
    assert_eq!(namespace.pods(&format!("{WORKERS},team=llm")).len(), 2);
}
