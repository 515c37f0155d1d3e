//! Files and keys, from the cluster's own objects to the workers.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::{
    common::{Pki, manifest, published, weka},
    daemon::{Daemon, NODE_IP},
    namespace::{Namespace, WORKERS, condition},
};

const KEY: &str = "sk-0123456789abcdef";

#[test]
#[ignore = "needs the cluster"]
fn a_server_behind_mutual_tls_and_a_key_is_sent_a_dataset() {
    let (namespace, pki) = (Namespace::with_pool(), Pki::new());
    let (authority, (certificate, key)) = (pki.authority.pem(), pki.issue("llm.internal"));
    let server = format!(
        r#"server {{
          listen {NODE_IP}:8443 ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key;
          ssl_client_certificate ca.crt; ssl_verify_client on;
          if ($http_authorization != "Bearer {KEY}") {{ return 401; }}
          location / {{ proxy_pass http://pool; }}
        }}"#
    );
    let files = [("ca.crt", &*authority), ("tls.crt", &certificate.pem()), ("tls.key", &key.serialize_pem())];
    let _proxy = Daemon::nginx(&namespace, &server, &files, 8443);

    let (certificate, key) = pki.issue("client");
    namespace.secret("client", json!({"tls.crt": certificate.pem(), "tls.key": key.serialize_pem(), "api-key": KEY}));
    let data = json!({"ca.crt": authority, "rows.csv": "prompt,output_tokens\none two,3\n,1\n"});
    namespace.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}, "data": data}));
    let file = |key| json!({"configMap": {"name": "files", "key": key}});
    let target = json!({
        "url": format!("https://{NODE_IP}:8443"),
        "tls": {"ca": file("ca.crt"), "serverName": "llm.internal", "clientCertSecret": "client"},
        "apiKey": {"secretKeyRef": {"name": "client", "key": "api-key"}},
        "ignoreEos": false,
        "extraBody": {"max_completion_tokens": 2, "nested": {"list": [1]}},
    });
    namespace.start_run("run", json!({"target": target, "workload": {"dataset": {"file": file("rows.csv")}}}));
    let status = namespace.outcome("run", "SloMet");
    let rows = &status["rows"];
    assert_eq!(json!([rows["read"], rows["used"], rows["leftOut"]]), json!([2, 1, {"noPrompt": 1}]));
    // The simulator prefers the field that extraBody adds.
    assert_eq!([&status["summary"]["tokens"]["input"], &status["summary"]["tokens"]["output"]], [40 * 6, 40 * 2]);

    let everything = [
        "get benchmarkruns,configmaps,jobs,pods,events -ojson".into(),
        format!("logs --tail=-1 -l {WORKERS}"),
        "logs --tail=-1 --namespace inferslo deployment/inferslo".into(),
    ];
    for shown in everything.map(|request| namespace.kubectl(&request)) {
        assert!(!shown.is_empty() && !shown.contains(KEY) && !shown.contains("PRIVATE KEY"));
    }
}

#[test]
#[ignore = "needs the cluster"]
fn a_trace_is_replayed_from_a_claim_or_a_url_and_a_bad_one_sends_nothing() {
    let namespace = Namespace::with_pool();
    let row = |index| format!("{},{},2\n", f64::from(index) / 20.0, if index == 7 { 300_000 } else { 10 });
    let trace: String =
        ["Timestamp,Request tokens,Response tokens\n".into()].into_iter().chain((0..31).map(row)).collect();
    let files = [("trace.csv", &*trace), ("bad.csv", &format!("{trace}soon,1,1\n"))];
    let host = Daemon::nginx(&namespace, &format!("server {{ listen {NODE_IP}:8089; root .; }}"), &files, 8089);
    fs::set_permissions(host.path(""), fs::Permissions::from_mode(0o755)).unwrap();

    let size = json!({"storage": "1Mi"});
    let volume = json!({"accessModes": ["ReadOnlyMany"], "capacity": size, "hostPath": {"path": host.path("")}});
    let claim = json!({"accessModes": ["ReadOnlyMany"], "resources": {"requests": size}, "volumeName": namespace.0});
    namespace.apply(
        &json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": namespace.0}, "spec": volume}),
    );
    namespace.apply(
        &json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim}),
    );
    let replay = |name, file: Value, outcome| {
        namespace.start_run(name, json!({"workload": {"trace": {"file": file}}, "load": {"stages": null}}));
        namespace.outcome(name, outcome)
    };
    let refused = replay("bad", json!({"url": format!("http://{NODE_IP}:8089/bad.csv")}), "Aborted");
    assert!(refused["message"].as_str().unwrap().contains("bad.csv: line 33: timestamp is \"soon\""), "{refused}");
    for (name, file) in [
        ("claim", json!({"pvc": {"name": "data", "path": "trace.csv"}})),
        ("url", json!({"url": format!("http://{NODE_IP}:8089/trace.csv")})),
    ] {
        assert_eq!(
            replay(name, file, "SloMet")["rows"],
            json!({"read": 31, "used": 30, "leftOut": {"pastContext": 1}, "digest": "48a026e732b4c506"})
        );
    }
    assert_eq!(namespace.total_answered(), 60);
}

#[test]
#[ignore = "needs the cluster"]
fn a_trainer_that_finds_its_file_away_is_started_again_and_one_that_is_refused_is_not() {
    let namespace = Namespace::with_pool();
    let server = format!(
        "server {{ listen {NODE_IP}:8091; root .; location /missing {{ return 404; }}
          location /late {{ if (!-f $document_root/late) {{ return 503; }} }} }}"
    );
    let host = Daemon::nginx(&namespace, &server, &[], 8091);
    for name in ["missing", "late"] {
        let sources = json!({"files": [{"url": format!("http://{NODE_IP}:8091/{name}")}]});
        namespace.apply(&manifest("LatencyModel", name, json!({"sources": sources})));
    }
    let trained = |name, says| condition(&namespace.await_message(&format!("latencymodel/{name}"), says), "Trained");
    assert_eq!(trained("missing", "404 Not Found").as_deref(), Some("False TrainingFailed"));
    assert_eq!(trained("late", "503 Service Unavailable").as_deref(), Some("Unknown Training"));
    fs::copy("tests/fixtures/v1/samples.jsonl", host.path("late")).unwrap();
    assert_eq!(trained("late", "gave 40 samples").as_deref(), Some("False TooFewSamples"));
    assert_eq!(host.read("access.log").matches("GET /missing").count(), 1);
}

#[test]
#[ignore = "needs the cluster"]
fn two_workers_replay_an_agents_conversations_each_on_one_pod() {
    let Some(file) = published(weka::FILE) else { return };
    let namespace = Namespace::new();
    let pool = fs::read_to_string("config/demo/pool.yaml").unwrap();
    let quick = pool.replace("args: [sim,", "args: [sim, --step-us=0, --prefill-us=0, --decode-us=0,");
    namespace.try_kubectl("apply -f-", &quick).succeeded();
    namespace.kubectl("rollout status deployment/llama --timeout=3m");
    let data = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "agents"}, "data": {"two.json": file.repeat(2)}});
    namespace.try_kubectl("create -f-", &data.to_string()).succeeded();

    let trace = json!({"file": {"configMap": {"name": "agents", "key": "two.json"}}, "speed": 1000});
    namespace.start_run("run", json!({"workload": {"trace": trace}, "load": {"stages": null}}));
    weka::check(&file, 2, &namespace.outcome("run", "SloMet"));
    assert_eq!(namespace.answered(), [32, 32]);
}
