//! A `restricted` namespace of a test's own, driven with kubectl as a user would.

use std::{
    fs,
    process::Command,
    sync::Once,
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::common::{Finished, finish, manifest, with};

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

fn install_crds() {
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

    /// Applies 40 requests from two workers to the pool's pods, with the top-level fields of `changes` in the spec.
    pub fn start_run(&self, name: &str, changes: Value) {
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
        self.apply(&manifest("BenchmarkRun", name, spec));
    }

    /// Waits as a pipeline would, checks the outcome, and returns the status.
    #[track_caller]
    pub fn outcome(&self, run: &str, outcome: &str) -> Value {
        self.kubectl(&format!("wait --for=condition=Complete benchmarkrun/{run} --timeout=3m"));
        let status = self.get(&format!("benchmarkrun/{run}"))["status"].take();
        assert_eq!(status["outcome"], outcome, "{}", status["message"]);
        status
    }

    #[track_caller]
    pub fn await_message(&self, object: &str, text: &str) -> Value {
        let says = |status: &Value| status["message"].as_str().is_some_and(|message| message.contains(text));
        eventually(text, || Some(self.get(object)["status"].take()).filter(says))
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

    /// How many requests each server has answered, by its own count.
    pub fn answered(&self) -> Vec<u64> {
        let count = |(pod, _): (String, String)| {
            let page = self.kubectl(&format!("get --raw /api/v1/namespaces/{}/pods/{pod}:8000/proxy/metrics", self.0));
            page.lines().find_map(|line| line.strip_prefix("vllm:request_success_total ")).unwrap().parse().unwrap()
        };
        self.pods("app=llama").into_iter().map(count).collect()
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
        }
        self.try_kubectl(&format!("delete namespace {} --wait=false", self.0), "");
    }
}

/// The status and reason of a condition, such as `True SloMet`.
pub fn condition(status: &Value, kind: &str) -> Option<String> {
    let condition = status["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)?;
    Some(format!("{} {}", condition["status"].as_str()?, condition["reason"].as_str()?))
}
