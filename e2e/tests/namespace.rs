//! A `restricted` namespace of a test's own, driven with kubectl as a user would.

use std::{
    fs,
    process::Command,
    sync::Once,
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, manifest, with},
    gitops_health::check_gate,
    release::Release,
};

pub const WORKERS: &str = "app.kubernetes.io/component=worker";

const DEADLINE: Duration = Duration::from_secs(180);

/// A command that runs in the cluster's network.
pub fn in_cluster(program: &str) -> Command {
    let mut command = Command::new("e2e/cluster");
    command.args(["exec", program]);
    command
}

#[track_caller]
pub fn eventually<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "timed out waiting for {what}");
        sleep(Duration::from_millis(500));
    }
}

pub fn install_crds() {
    let real = std::env::var("INFERSLO_TEST_DATA").map(|data| format!("{data}/crds")).ok();
    let crds = real.filter(|folder| fs::exists(folder).unwrap()).unwrap_or("config/demo/inferencepool-crd.yaml".into());
    finish(in_cluster("kubectl").args(["apply", "--server-side", "--force-conflicts", "-f", &crds]), "").succeeded();
    finish(in_cluster("kubectl").args(["wait", "--for=condition=Established", "-f", &crds]), "").succeeded();
}

pub struct Namespace(pub String);

impl Namespace {
    pub fn new() -> Self {
        static CRDS: Once = Once::new();
        CRDS.call_once(install_crds);
        Release::reset_once();
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "test-", "labels": labels}});
        Self(
            finish(
                in_cluster("kubectl").args(["create", "-f-", "-ojsonpath={.metadata.name}"]),
                &namespace.to_string(),
            )
            .succeeded(),
        )
    }

    /// A namespace with the demo's pool `llama`, whose two servers are Ready.
    pub fn with_pool() -> Self {
        let namespace = Self::new();
        namespace.kubectl("apply -f config/demo/pool.yaml");
        namespace.kubectl("rollout status deployment/llama --timeout=3m");
        namespace
    }

    pub fn try_kubectl(&self, arguments: &str, stdin: &str) -> Finished {
        finish(in_cluster("kubectl").args(["--namespace", &self.0]).args(arguments.split_whitespace()), stdin)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> String {
        self.try_kubectl(arguments, "").succeeded()
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        self.try_kubectl("apply -f-", &object.to_string()).succeeded();
    }

    pub fn secret(&self, name: &str, data: Value) {
        self.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}));
    }

    #[track_caller]
    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} -ojson"))).unwrap()
    }

    pub fn start_run(&self, name: &str, changes: Value) {
        self.apply(&run(name, changes));
    }

    /// Starts `run`, and returns when its first stage has finished and its second, which would last an hour, is sending.
    pub fn in_second_stage(self) -> Self {
        self.start_run(
            "run",
            json!({"load": {"stages": [{"rate": 20, "requests": 20}, {"rate": 5, "duration": "1h"}]}}),
        );
        eventually("the second stage", || (self.total_answered() > 20).then_some(()));
        self
    }

    #[track_caller]
    pub fn edit(&self, run: &str, spec: Value) {
        self.try_kubectl(
            &format!("patch benchmarkrun/{run} --type=merge --patch-file=/dev/stdin"),
            &json!({"spec": spec}).to_string(),
        )
        .succeeded();
    }

    /// The status, once it is as `wanted`. Each that is awaited is also held against the rules of Flux and Argo CD.
    #[track_caller]
    pub fn await_status(&self, object: &str, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut object = eventually(what, || Some(self.get(object)).filter(|object| wanted(&object["status"])));
        check_gate(&object);
        object["status"].take()
    }

    /// Waits as a pipeline would, checks the outcome, and returns the status.
    #[track_caller]
    pub fn outcome(&self, run: &str, outcome: &str) -> Value {
        self.kubectl(&format!("wait --for=condition=Complete benchmarkrun/{run} --timeout=3m"));
        let status = self.await_status(&format!("benchmarkrun/{run}"), "the status", |_| true);
        assert_eq!(status["outcome"], outcome, "{}", status["message"]);
        status
    }

    /// The same, of the run with this `number`.
    #[track_caller]
    pub fn outcome_of(&self, run: &str, number: u32, outcome: &str) -> Value {
        self.kubectl(&format!("wait --for=jsonpath={{.status.run}}={number} benchmarkrun/{run} --timeout=3m"));
        self.outcome(run, outcome)
    }

    #[track_caller]
    pub fn await_message(&self, object: &str, text: &str) -> Value {
        self.await_status(object, text, |status| status["message"].as_str().is_some_and(|it| it.contains(text)))
    }

    #[track_caller]
    pub fn await_no_running_worker(&self) {
        let running = format!("{WORKERS} --field-selector status.phase=Running");
        eventually("the workers to stop", || self.pods(&running).is_empty().then_some(()));
    }

    /// The names and IPs of the pods that `selector` matches.
    pub fn pods(&self, selector: &str) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let pods = self.get(&format!("pods -l {selector}"));
        pods["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|pod| (text(&pod["metadata"]["name"]), text(&pod["status"]["podIP"])))
            .collect()
    }

    /// Sends SIGKILL to the container of `pod` that runs our image.
    pub fn kill(&self, pod: &str) {
        let path = r#"{.status.containerStatuses[?(@.image=="localhost/inferslo:dev")].containerID}"#;
        let id = self.kubectl(&format!("get pod/{pod} -ojsonpath={path}"));
        let id = id.trim_start_matches("containerd://");
        finish(in_cluster("ctr").args(["tasks", "kill", "--signal", "SIGKILL", id]), "").succeeded();
    }

    /// Patches each new worker here, as a mesh's webhook would. `value` is in CEL.
    pub fn mutate_workers(&self, op: &str, path: &str, value: &str) {
        let object = |kind, spec| {
            let metadata = json!({"name": self.0});
            json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": metadata, "spec": spec})
        };
        let expression = format!("[JSONPatch{{op: '{op}', path: '{path}', value: {value}}}]");
        let policy = json!({
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.0}},
                "objectSelector": {"matchLabels": {"app.kubernetes.io/component": "worker"}},
                "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            },
            "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        });
        self.apply(&object("MutatingAdmissionPolicy", policy));
        self.apply(&object("MutatingAdmissionPolicyBinding", json!({"policyName": self.0})));
        // The API server looks for new policies once a second.
        sleep(Duration::from_secs(3));
    }

    /// Each server's own count of something.
    pub fn counted(&self, metric: &str) -> Vec<u64> {
        let count = |(pod, _): (String, String)| {
            let page = self.kubectl(&format!("get --raw /api/v1/namespaces/{}/pods/{pod}:8000/proxy/metrics", self.0));
            page.lines().find_map(|line| line.strip_prefix(&format!("{metric} "))).unwrap().parse().unwrap()
        };
        self.pods("app=llama").into_iter().map(count).collect()
    }

    pub fn answered(&self) -> Vec<u64> {
        self.counted("vllm:request_success_total")
    }

    pub fn total_answered(&self) -> u64 {
        self.answered().iter().sum()
    }

    /// What each of the operator's writes here was to, from the API server's audit log.
    pub fn operator_writes(&self) -> Vec<Value> {
        let audit = finish(Command::new("e2e/cluster").arg("audit"), "").succeeded();
        let written =
            audit.lines().filter_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["objectRef"].take()));
        written.filter(|it| it["namespace"] == self.0).collect()
    }

    /// All that the operator has made here.
    pub fn children(&self) -> String {
        self.kubectl("get jobs,pods,configmaps,roles,rolebindings,serviceaccounts -oname -l app.kubernetes.io/managed-by=inferslo")
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.try_kubectl("get inferslo,jobs,pods,events -owide", "").stdout);
            eprintln!("{}", self.try_kubectl(&format!("logs -l {WORKERS} --tail=5"), "").stdout);
        }
        self.try_kubectl(&format!("delete namespace {} --wait=false", self.0), "");
    }
}

/// 40 requests from two workers to the pool's pods, with the top-level fields of `changes` in the spec.
pub fn run(name: &str, changes: Value) -> Value {
    let base = json!({
        "target": {"inferencePool": {"name": "llama", "route": "Pods"}},
        "workload": {"random": {"inputTokens": {"mean": 50}, "outputTokens": {"mean": 4}}},
        "load": {},
        "slo": {"ttft": "1m"},
    });
    let mut spec = with(base, &changes);
    // Tests share a small machine, and must not depend on its speed.
    spec["load"] =
        with(json!({"workers": 2, "maxSendLag": "1m", "stages": [{"rate": 20, "requests": 40}]}), &spec["load"]);
    manifest("BenchmarkRun", name, spec)
}

/// Checks why a run ended: its reason, and something that the condition's message says.
#[track_caller]
pub fn assert_cause(status: &Value, reason: &str, says: &str) {
    let complete = status["conditions"].as_array().unwrap().iter().find(|it| it["type"] == "Complete").unwrap();
    assert!(complete["reason"] == reason && complete["message"].as_str().unwrap().contains(says), "{complete}");
}

/// The status and reason of a condition, such as `True SloMet`.
pub fn condition(status: &Value, kind: &str) -> Option<String> {
    let condition = status["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)?;
    Some(format!("{} {}", condition["status"].as_str()?, condition["reason"].as_str()?))
}
