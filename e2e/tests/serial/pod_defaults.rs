//! The chart's `jobs`, from its values to pods that work with them.

use serde_json::{Value, json};

use crate::{
    common::{Pki, manifest},
    daemon::{Daemon, NODE_IP},
    namespace::Namespace,
    release::Release,
};

#[test]
#[ignore = "needs the cluster"]
fn the_defaults_reach_every_pod_and_the_proxy_gets_only_downloads() {
    let (namespace, pki) = (Namespace::with_pool(), Pki::new());
    let (certificate, key) = pki.issue(NODE_IP);
    // The proxy serves the file itself, and nothing listens where the plain URL points.
    let servers = format!(
        "server {{ listen {NODE_IP}:8092; root .; }}
        server {{ listen {NODE_IP}:8444 ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key; root .; }}"
    );
    let files = [
        ("tls.crt", &*certificate.pem()),
        ("tls.key", &key.serialize_pem()),
        ("rows.csv", "prompt,output_tokens\none two,3\n"),
        ("samples.jsonl", include_str!("../../../tests/fixtures/v1/samples.jsonl")),
    ];
    let host = Daemon::nginx(&namespace, &servers, &files, 8092);
    let proxy = |name| json!({"name": name, "value": format!("http://{NODE_IP}:8092")});
    let jobs = json!({
        "imagePullSecrets": [{"name": "registry"}],
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"key": "tools", "operator": "Exists"}],
        "env": [proxy("HTTP_PROXY"), proxy("HTTPS_PROXY"), {"name": "NOTE", "value": "$(HOSTNAME) $$"}],
        "ca": pki.authority.pem(),
    });
    Release::with(json!({"jobs": jobs}));

    let dataset = json!({"dataset": {"file": {"url": format!("http://{NODE_IP}:1/rows.csv")}}});
    namespace.start_run("run", json!({"workload": dataset, "load": {"workers": 1}}));
    namespace.secret("proxy", json!({"except": NODE_IP}));
    let except = json!({"name": "NO_PROXY", "valueFrom": {"secretKeyRef": {"name": "proxy", "key": "except"}}});
    let sources = json!({"files": [{"url": format!("https://{NODE_IP}:8444/samples.jsonl")}]});
    let model = json!({"sources": sources, "predictor": {"replicas": 1}, "pod": {"env": [except]}});
    namespace.apply(&manifest("LatencyModel", "model", model));
    namespace.outcome("run", "SloMet");
    namespace.await_message("latencymodel/model", "gave 40 samples");

    let log = host.read("access.log");
    let mut asked: Vec<_> = log.lines().filter_map(|line| line.split('"').nth(1)).collect();
    asked.sort_unstable();
    assert_eq!(asked, ["GET /samples.jsonl HTTP/1.1", &format!("GET http://{NODE_IP}:1/rows.csv HTTP/1.1")]);
    let pods = namespace.get("pods -l app.kubernetes.io/name=inferslo")["items"].take();
    let first_of = |list: &Value, count| Value::from(&list.as_array().unwrap()[..count]);
    for component in ["worker", "trainer", "predictor"] {
        let mut specs = pods.as_array().unwrap().iter().map(|pod| &pod["spec"]);
        let spec = specs.find(|spec| spec["containers"][0]["name"] == component).unwrap();
        assert_eq!(
            [&spec["imagePullSecrets"], &spec["nodeSelector"]],
            [&jobs["imagePullSecrets"], &jobs["nodeSelector"]]
        );
        assert_eq!(first_of(&spec["tolerations"], 1), jobs["tolerations"]);
        assert_eq!(first_of(&spec["containers"][0]["env"], 3), jobs["env"]);
    }
}
