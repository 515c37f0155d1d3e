//! Uploads to SeaweedFS, a real S3 server. Keys are always named, so that no cloud is asked for an identity.

use serde_json::{Value, json};

use crate::{
    common::{finish, inferslo, manifest},
    daemon::{Daemon, NODE_IP},
    namespace::{Namespace, condition, eventually, in_cluster},
};

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "tester"), ("AWS_SECRET_ACCESS_KEY", "very-secret")];

fn s3(method: &str, url: &str) -> Option<String> {
    let path = url.trim_start_matches("s3://");
    let signed =
        ["-fsS", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "tester:very-secret", "-X", method];
    let finished = finish(in_cluster("curl").args(signed).arg(format!("http://{NODE_IP}:8333/{path}")), "");
    (finished.code == Some(0)).then_some(finished.stdout)
}

fn download(folder: &str, name: &str) -> String {
    s3("GET", &format!("{folder}{name}")).unwrap_or_else(|| panic!("no {folder}{name}"))
}

#[test]
#[ignore = "needs the cluster"]
fn results_outlive_their_run_and_a_failed_upload_leaves_the_verdict() {
    let credentials = json!([{"accessKey": KEYS[0].1, "secretKey": KEYS[1].1}]);
    let identities =
        json!({"identities": [{"name": "tester", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}]});
    let command = format!(
        "weed server -dir . -ip {NODE_IP} -master.volumeSizeLimitMB 64 -volume.port 8334 -s3 -s3.config s3.json"
    );
    let store = Daemon::start(&command, &[("s3.json", &identities.to_string())], 8333);
    eventually("the bucket", || s3("PUT", "s3://bench"));
    let namespace = Namespace::with_pool();
    namespace.secret("keys", KEYS.into_iter().collect());
    namespace.secret("wrong", json!({KEYS[0].0: KEYS[0].1, KEYS[1].0: "a-guess"}));
    let output = |secret| json!({"bucket": {"url": "s3://bench/chat", "endpoint": format!("http://{NODE_IP}:8333"), "credentialsSecret": secret}});
    let settled = |name| {
        let status = || Some(namespace.outcome(name, "SloMet"));
        eventually("the upload", || {
            status().filter(|status| condition(status, "Uploaded").is_some_and(|it| !it.starts_with("Unknown")))
        })
    };

    for (secret, cause) in [("wrong", "403"), ("missing", "there is no AWS_ACCESS_KEY_ID")] {
        namespace.start_run(secret, json!({"output": output(secret)}));
        let status = settled(secret);
        assert_eq!(
            [condition(&status, "Uploaded").unwrap(), condition(&status, "Ready").unwrap()],
            ["False UploadFailed", "True SloMet"]
        );
        assert!(status["conditions"].to_string().contains(cause), "{}", status["conditions"]);
    }
    namespace.start_run("wrong", json!({"output": output("keys")}));
    namespace.kubectl("wait --for=jsonpath={.status.observedGeneration}=2 benchmarkrun/wrong --timeout=3m");
    assert_eq!(namespace.outcome("wrong", "SloMet")["run"], 1);

    namespace.start_run("kept", json!({"output": output("keys")}));
    let status = settled("kept");
    let folder = status["uploadedTo"].as_str().unwrap_or_else(|| panic!("{}", status["conditions"]));
    namespace.kubectl("delete benchmarkrun/kept");
    let report: Value = serde_json::from_str(&download(folder, "report.json")).unwrap();
    assert_eq!(
        (&report["outcome"], &report["summary"]["requests"]),
        (&status["outcome"], &status["summary"]["requests"])
    );
    assert_eq!(["records-0.jsonl", "records-1.jsonl"].map(|name| download(folder, name).lines().count()), [20, 20]);

    assert_eq!(s3("GET", &format!("{folder}stage-1/records-0.jsonl")), None);

    let stages = json!([{"rate": 20, "requests": 40}, {"rate": 2, "duration": "1h"}]);
    namespace.start_run("lost", json!({"output": output("keys"), "load": {"stages": stages}}));
    namespace.await_message("benchmarkrun/lost", "stage 2 of 2");
    namespace.kubectl(
        "delete pods -l app.kubernetes.io/component=worker --field-selector=status.phase=Running --wait=false",
    );
    let folder = eventually("the folder of the finished stages", || {
        let conditions = namespace.outcome("lost", "Inconclusive")["conditions"].to_string();
        Some(conditions.split_once("finished stages in ")?.1.split_once('"')?.0.to_owned())
    });
    assert_eq!(
        [0, 1].map(|worker| download(&folder, &format!("stage-1/records-{worker}.jsonl")).lines().count()),
        [20, 20]
    );

    // Long model names make the records large enough to go up in parts.
    let spec = json!({
        "target": {"url": format!("http://{NODE_IP}:1")},
        "models": [{"name": "m".repeat(256)}],
        "workload": {"random": {"inputTokens": {"mean": 1}, "outputTokens": {"mean": 1}}},
        "load": {"stages": [{"concurrency": 8, "requests": 25_000}]},
        "output": output("keys"),
    });
    let mut local = in_cluster(inferslo().get_program().to_str().unwrap());
    local.envs(KEYS).env("NO_PROXY", "*").args(["run", "-f-", "--output"]).arg(store.path("out"));
    let finished = finish(&mut local, &manifest("BenchmarkRun", "local", spec).to_string());
    let (_, folder) =
        finished.stderr.trim_end().split_once("uploaded to ").unwrap_or_else(|| panic!("{}", finished.stderr));
    let records = download(folder, "records.jsonl");
    assert!(records.len() > 10 << 20 && records == store.read("out/records.jsonl"));
}
