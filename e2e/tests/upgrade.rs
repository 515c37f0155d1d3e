//! The operator takes over what earlier releases stored. `tests/fixtures/upgrade` has a folder for each.
//!
//! It stops the operator, so `e2e/test` runs it after those in `serial`.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};

use crate::{
    common::finish,
    etcd,
    namespace::{Namespace, eventually, in_cluster},
    release::Release,
};

const CAPTURED_NAMESPACE: &str = "before-upgrade";
const RESTORED_LABEL: &str = "restored";

/// A namespace that holds what one release stored.
struct Restored {
    namespace: Namespace,
    objects: Vec<Value>,
    prediction: Value,
}

#[test]
#[ignore = "needs the cluster"]
fn what_an_earlier_release_stored_is_taken_over_with_no_load_no_training_and_no_change() {
    let folders = fs::read_dir("tests/fixtures/upgrade").unwrap().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).map(|folder| (Namespace::new(), folder)).collect();
    assert!(!folders.is_empty());
    // The same UIDs must not be in two namespaces, as they would be just after an earlier try.
    folders[0].0.kubectl(&format!("delete namespaces -l {RESTORED_LABEL}"));

    let release = Release::with(json!({"replicas": 0}));
    let all: Vec<_> = folders.into_iter().map(|(namespace, folder)| Restored::from(&folder, namespace)).collect();
    all.iter().for_each(Restored::assert_the_predictor_answers_as_before);
    release.set(json!({}));
    for restored in &all {
        restored.await_a_pass_over_each_resource();
        restored.assert_nothing_changed();
        restored.assert_nothing_ran();
        restored.assert_the_results_read();
    }
}

impl Restored {
    fn from(folder: &Path, namespace: Namespace) -> Self {
        let read = |name| fs::read_to_string(folder.join(name)).unwrap().replace(CAPTURED_NAMESPACE, &namespace.0);
        namespace.kubectl(&format!("label namespace {} {RESTORED_LABEL}=true", namespace.0));
        namespace.try_kubectl("create -f-", &read("servers.jsonl")).succeeded();
        namespace.kubectl("expose deployment/llama --port=8000");
        let objects: Vec<_> = read("objects.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        objects.iter().for_each(etcd::restore);
        namespace.kubectl("rollout status deployment/llama --timeout=3m");
        Self { prediction: serde_json::from_str(&read("prediction.json")).unwrap(), objects, namespace }
    }

    fn resources(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|object| object["apiVersion"].as_str().unwrap().starts_with("inferslo.dev/"))
    }

    /// Its pod runs the present image, on the model that the release published.
    fn assert_the_predictor_answers_as_before(&self) {
        let service = format!("/api/v1/namespaces/{}/services/model-predictor:8001", self.namespace.0);
        let ask = format!("create --raw {service}/proxy/predict/bulk/strict -f-");
        let answer: Value = eventually("a prediction", || {
            serde_json::from_str(&self.namespace.try_kubectl(&ask, &self.prediction["request"].to_string()).stdout).ok()
        });
        for latency in ["ttft_ms", "tpot_ms"] {
            assert_eq!(answer["predictions"][0][latency].as_f64(), self.prediction["answer"][latency].as_f64());
        }
        self.namespace.kubectl("rollout status deployment/model-predictor --timeout=3m");
    }

    /// A pass that changes nothing leaves no trace, so each is given an `observedGeneration` to put right.
    /// The operator writes that only after all the actions of the pass have succeeded.
    fn await_a_pass_over_each_resource(&self) {
        let names = Vec::from_iter(self.resources().map(name)).join(" ");
        let unseen = json!({"status": {"observedGeneration": 0}});
        self.namespace.kubectl(&format!("patch {names} --subresource=status --type=merge --patch={unseen}"));
        let is_seen = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
        eventually("a pass over each resource", || self.list(&names).iter().all(is_seen).then_some(()));
    }

    /// The predictor's objects are left out, since they follow the operator's image.
    fn assert_nothing_changed(&self) {
        let is_compared = |it: &&Value| it["kind"] == "ConfigMap" || it["kind"] == "Job";
        let before = contents(self.resources().chain(self.objects.iter().filter(is_compared)));
        let children = self.list("configmaps,jobs -l app.kubernetes.io/managed-by=inferslo");
        let after = contents(self.list("inferslo").iter().chain(&children));
        for (name, content) in &before {
            assert_eq!(after.get(name), Some(content), "{name}");
        }
        assert_eq!(Vec::from_iter(after.keys()), Vec::from_iter(before.keys()));
    }

    fn assert_nothing_ran(&self) {
        assert_eq!(self.namespace.answered(), [0, 0]);
        assert_eq!(self.namespace.pods("app!=llama,app.kubernetes.io/component!=predictor"), []);
        // The audit log also shows what was made and removed again.
        let (of_status, others): (Vec<_>, Vec<_>) =
            self.namespace.operator_writes().into_iter().partition(|it| it["subresource"] == "status");
        let of_predictor = ["deployments", "services", "serviceaccounts", "roles", "rolebindings", "events"];
        assert!(of_status.len() >= self.resources().count());
        assert!(others.iter().all(|it| of_predictor.iter().any(|kind| it["resource"] == *kind)), "{others:?}");
    }

    fn assert_the_results_read(&self) {
        let inferslo = |arguments: &[&str]| {
            let mut command = in_cluster(env!("CARGO_BIN_EXE_inferslo"));
            finish(command.args(arguments).args(["--namespace", &self.namespace.0]), "").succeeded()
        };
        for resource in self.resources() {
            let (page, status) = (inferslo(&["report", &name(resource)]), &resource["status"]);
            assert!(page.contains(status["message"].as_str().unwrap()), "{page}");
        }
        // Its charts need the model and the pool of samples.
        assert_eq!(inferslo(&["report", "latencymodel/model", "--format=html"]).matches("<svg").count(), 3);
        assert!(inferslo(&["compare", "full", "full"]).contains("No regression"));
    }

    fn list(&self, what: &str) -> Vec<Value> {
        serde_json::from_value(self.namespace.get(what)["items"].take()).unwrap()
    }
}

/// As kubectl takes it.
fn name(object: &Value) -> String {
    format!("{}/{}", object["kind"].as_str().unwrap().to_lowercase(), object["metadata"]["name"].as_str().unwrap())
}

/// By name. A generation stands for a spec, to which a later CRD may add defaults.
fn contents<'a>(objects: impl Iterator<Item = &'a Value>) -> BTreeMap<String, Value> {
    let content = |object: &Value| {
        let metadata = ["uid", "generation", "labels", "annotations"].map(|field| &object["metadata"][field]);
        let mut status = object["status"].clone();
        // A model that was stored without it has to note it, or no later change would show.
        for (part, noted) in [("subject", "firstEnvironment"), ("calibration", "rerun")] {
            status.get_mut(part).and_then(Value::as_object_mut).map(|part| part.remove(noted));
        }
        json!([metadata, status, object["data"], object["binaryData"]])
    };
    objects.map(|object| (name(object), content(object))).collect()
}
