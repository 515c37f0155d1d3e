//! `inferslo submit`, and the examples in `config/`.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, manifest},
    gitops_health::{argo_cd, health},
    namespace::{Namespace, assert_cause, eventually, in_cluster, run},
};

fn submit(namespace: &Namespace) -> Command {
    let mut command = in_cluster(env!("CARGO_BIN_EXE_inferslo"));
    command.args(["submit", "--namespace", &namespace.0, "-f"]);
    command
}

#[test]
#[ignore = "needs the cluster"]
fn submit_follows_a_fresh_run_and_exits_with_its_code() {
    let namespace = Namespace::with_pool();
    for (changes, code, says) in [
        (json!({}), 0, "SloMet"),
        (json!({}), 0, "SloMet"),
        (json!({"slo": {"ttft": "1us"}}), 1, "SloMissed"),
        (json!({"target": {"service": {"name": "absent"}}, "timeouts": {"target": "2s"}}), 3, "Service absent"),
        (json!({"load": {"workers": 0}}), 2, "workers"),
    ] {
        // Under the same name, its two seconds could go on waiting for the last run's pods.
        let name = if code == 3 { "lost" } else { "run" };
        let Finished { code: exit, stdout, stderr } =
            finish(submit(&namespace).arg("-"), &run(name, changes).to_string());
        assert!(
            exit == Some(code) && if code == 2 { &stderr } else { &stdout }.contains(says),
            "{exit:?} {stdout} {stderr}"
        );
        assert!(code > 1 || stderr.contains("stage 1 of 1"), "{stderr}");
    }
    assert_eq!(namespace.total_answered(), 120);
}

#[test]
#[ignore = "needs the cluster"]
fn a_submit_that_is_cancelled_stops_its_load() {
    let (namespace, file) = (Namespace::with_pool(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, run("run", json!({"load": {"stages": [{"rate": 5, "duration": "1h"}]}})).to_string()).unwrap();
    let mut child = submit(&namespace).arg(file.path()).stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("the load", || (namespace.total_answered() > 0).then_some(()));
    finish(Command::new("kill").arg(child.id().to_string()), "").succeeded();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_cause(&namespace.outcome("run", "Aborted"), "Suspended", "");

    let impatient = finish(submit(&namespace).arg(file.path()).args(["--timeout", "3s"]), "");
    assert!(impatient.code == Some(3) && impatient.stderr.contains("--timeout has passed"), "{}", impatient.stderr);
    assert_cause(&namespace.outcome_of("run", 2, "Aborted"), "Suspended", "");
    namespace.await_no_running_worker();
}

/// An example, shortened, and aimed at this cluster's image and at a pool with no gateway.
fn example(path: &str) -> String {
    let changes = [
        ("vllm/vllm-openai:v0.32.0", "localhost/inferslo:dev"),
        ("inferslo:0.1.0", "localhost/inferslo:dev"),
        ("{{args.canary-hash}}", "new"),
        ("{name: llama}", "{name: llama, route: Pods}"),
        ("stages: [{rate: 5, duration: 1m}]", "{maxSendLag: 1m, stages: [{rate: 10, requests: 20}]}"),
        ("ttft: 2s, tpot: 200ms", "ttft: 1m"),
    ];
    changes.iter().fold(fs::read_to_string(path).unwrap(), |text, (from, to)| text.replace(from, to))
}

#[test]
#[ignore = "needs the cluster"]
fn the_runs_for_flux_and_argo_cd_are_healthy_only_with_a_verdict_of_their_own() {
    let namespace = Namespace::with_pool();
    for (path, name) in [("config/flux/run.yaml", "llama-gate"), ("config/argo-cd/post-sync.yaml", "llama-post-sync")] {
        let changed = |command: &str, stdin: &str| -> Value {
            serde_json::from_str(&namespace.try_kubectl(&format!("{command} -ojson"), stdin).succeeded()).unwrap()
        };
        assert_eq!(health(&changed("create -f-", &example(path))), "InProgress");
        namespace.outcome(name, "SloMet");
        assert_eq!(argo_cd(&changed(&format!("annotate benchmarkrun/{name} inferslo.dev/rerun=1"), "")), "Progressing");
        assert_eq!(namespace.outcome_of(name, 2, "SloMet")["trigger"], "Rerun");
    }
}

#[test]
#[ignore = "needs the cluster"]
fn the_job_of_the_rollouts_analysis_ends_as_its_run_does() {
    let namespace = Namespace::with_pool();
    namespace.kubectl("expose deployment/llama --name=llama-canary --port=8000");
    namespace.kubectl("label pods -l app=llama rollouts-pod-template-hash=new");
    let analysis: Value = serde_saphyr::from_str(&example("config/argo-rollouts/analysis.yaml")).unwrap();
    let spec = &analysis["spec"]["metrics"][0]["provider"]["job"]["spec"];
    for (name, limit, ending, outcome) in [("good", "1m", "Complete", "SloMet"), ("bad", "1us", "Failed", "SloMissed")]
    {
        let manifests = example("config/argo-rollouts/run.yaml").replace("ttft: 1m", &format!("ttft: {limit}"));
        namespace.try_kubectl("apply -f-", &manifests).succeeded();
        namespace.apply(&json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}));
        namespace.kubectl(&format!("wait --for=condition={ending} job/{name} --timeout=3m"));
        namespace.outcome("llama-canary", outcome);
        let target = namespace.get("benchmarkrun/llama-canary")["spec"]["target"].take();
        assert_eq!(target["expectLabels"], json!({"rollouts-pod-template-hash": "new"}));
    }
}

#[test]
#[ignore = "needs the cluster"]
fn kubectl_inferslo_shows_and_compares_what_is_on_the_cluster() {
    let (namespace, plugins) = (Namespace::with_pool(), tempfile::tempdir().unwrap());
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_inferslo"), plugins.path().join("kubectl-inferslo")).unwrap();
    let plugin = |arguments: &str| {
        let path = format!("{}:{}", plugins.path().display(), std::env::var("PATH").unwrap());
        let mut kubectl = in_cluster("kubectl");
        finish(
            kubectl.env("PATH", path).arg("inferslo").args(arguments.split(' ')).args([
                "-n",
                &namespace.0,
                "--context=local",
            ]),
            "",
        )
    };
    namespace.apply(&manifest("LatencyModel", "model", json!({"sources": {"runs": {}}, "gate": {"minSamples": 100}})));
    namespace.start_run("run", json!({"load": {"stages": [{"rate": 40, "requests": 200}]}}));
    namespace.outcome("run", "SloMet");
    namespace.kubectl("wait --for=condition=Ready latencymodel/model --timeout=3m");

    assert!(plugin("report --help").succeeded().contains("Usage: kubectl inferslo report"));
    assert!(plugin("report run --format=html").succeeded().contains("KV cache over time"));
    assert_eq!(plugin("report lm/model --format=html").succeeded().matches("<svg").count(), 3);
    assert!(plugin("compare run benchmarkrun.inferslo.dev/run").succeeded().contains("No regression"));
    let absent = plugin("report tuningstudy/absent");
    assert!(absent.code == Some(2) && absent.stderr.contains("not found"), "{}", absent.stderr);
}
