//! What `inferslo submit` sends to the API server, and by which way.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, mpsc},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

use crate::{
    common::{Finished, Pki, finish, inferslo, manifest},
    server::Server,
};

const REFUSAL: &str = "the API server has had its say";

/// An API server that refuses each run, so that `submit` ends at once.
struct ApiServer {
    server: Server,
    port: String,
    authority: String,
}

impl ApiServer {
    fn start() -> Self {
        let pki = Pki::new();
        let (certificate, key) = pki.issue("api");
        let tls = (ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider())))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap())
            .unwrap();
        let refusal = json!({"kind": "Status", "status": "Failure", "code": 422, "message": REFUSAL}).to_string();
        let server = Server::with_tls(tls, move |request| request.status(422, &refusal));
        let port = server.url.rsplit(':').next().unwrap().into();
        Self { server, port, authority: BASE64_STANDARD.encode(pki.authority.pem()) }
    }

    fn submit(&self, host: &str, target: Value, flags: &[&str], variables: &[(&str, &str)]) -> Finished {
        let server = format!("https://{host}:{}", self.port);
        let cluster = json!({"server": server, "tls-server-name": "api", "certificate-authority-data": self.authority});
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, kubeconfig.to_string()).unwrap();
        let spec = json!({
            "target": target,
            "workload": {"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": 2}}},
            "load": {"stages": [{"concurrency": 1, "requests": 1}]},
        });
        let mut command = inferslo();
        command.env_clear().env("KUBECONFIG", file.path()).envs(variables.iter().copied());
        finish(command.args(["submit", "-f", "-"]).args(flags), &manifest("BenchmarkRun", "run", spec).to_string())
    }
}

/// Gives its address, and the head of each CONNECT. Every tunnel leads to `port` on loopback.
fn proxy(port: String) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            sender.send(lines.collect::<Vec<_>>().join("\n")).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, heads)
}

#[test]
fn the_api_server_is_reached_through_the_proxy_unless_it_is_exempt() {
    // To the rules for proxies this is a name, yet it resolves to loopback with no look-up.
    const NAME: &str = "127.0.1";
    let (api, service) = (ApiServer::start(), json!({"service": {"name": "llama"}}));
    let (address, heads) = proxy(api.port.clone());
    let (url, with_password) = (format!("http://{address}"), format!("http://me:secret@{address}"));
    let connect = format!("CONNECT {NAME}:{} ", api.port);
    for (host, proxy, no_proxy, proxy_hears) in [
        (NAME, &url, "", Some(&*connect)),
        (NAME, &address, "other.test", Some(&connect)),
        (NAME, &with_password, "", Some("Basic bWU6c2VjcmV0")),
        (NAME, &url, "other.test, 127.0.1", None),
        ("127.0.0.1", &url, "", None),
    ] {
        let variables = [("HTTPS_PROXY", &**proxy), ("NO_PROXY", no_proxy)];
        let Finished { code, stderr, .. } = api.submit(host, service.clone(), &[], &variables);
        assert!(code == Some(2) && stderr.contains(REFUSAL), "{variables:?}: {stderr}");
        match (heads.try_recv().ok(), proxy_hears) {
            (Some(head), Some(expected)) => assert!(head.contains(expected), "{head}"),
            (head, expected) => assert_eq!(head.as_deref(), expected, "{host} with {variables:?}"),
        }
    }
    let Finished { code, stderr, .. } = api.submit(NAME, service, &[], &[("HTTPS_PROXY", &url), ("NO_PROXY", "a,")]);
    assert!(code == Some(3) && stderr.contains("NO_PROXY") && stderr.contains("is empty"), "{stderr}");
}

#[test]
fn the_expected_image_and_labels_join_the_manifests_own() {
    let api = ApiServer::start();
    let target = json!({"service": {"name": "llama"}, "expectImage": "old", "expectLabels": {"a": "1", "b": "1"}});
    let flags = ["--expect-image", "new", "--expect-label", "b=2", "--expect-label=c.test/d=3"];
    assert!(api.submit("127.0.0.1", target, &flags, &[]).stderr.contains(REFUSAL));
    let sent = &api.server.bodies()[0]["spec"]["target"];
    assert_eq!(sent["expectImage"], "new");
    assert_eq!(sent["expectLabels"], json!({"a": "1", "b": "2", "c.test/d": "3"}));
}

#[test]
fn an_expectation_that_would_check_nothing_is_refused_and_nothing_is_sent() {
    let (api, service, url) =
        (ApiServer::start(), json!({"service": {"name": "llama"}}), json!({"url": "http://llama"}));
    for (target, flag, cause) in [
        (&service, "--expect-label=hash=", "neither may be empty"),
        (&service, "--expect-label=hash", "KEY=VALUE"),
        (&service, "--expect-image=", "spec.target.expectImage"),
        (&url, "--expect-image=new", "no known pods"),
        (&url, "--expect-label=hash=new", "no known pods"),
    ] {
        let Finished { code, stderr, .. } = api.submit("127.0.0.1", target.clone(), &[flag], &[]);
        assert!(code == Some(2) && stderr.contains(cause), "{flag}: {stderr}");
    }
    assert!(api.server.heads("").is_empty());
}
