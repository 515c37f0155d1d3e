//! API keys, private authorities and client certificates.

use std::{fs, sync::Arc};

use serde_json::json;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto::aws_lc_rs, server::WebPkiClientVerifier};

use crate::{
    common::{Finished, Pki, finish, inferslo},
    runner::Run,
    server::Server,
};

const KEY: &str = "sk-0123456789abcdef";

#[test]
fn a_key_is_sent_with_every_call_and_shows_nowhere_even_if_the_server_quotes_it() {
    for (header, sent) in [(None, format!("authorization: Bearer {KEY}")), (Some("api-key"), format!("api-key: {KEY}"))]
    {
        let server =
            Server::start(|request| request.status(401, &json!({"error": format!("wrong key {KEY}")}).to_string()));
        let api_key = json!({"secretKeyRef": {"name": "keys", "key": "llm"}, "header": header});
        let run = || Run::new("", json!({"target": {"url": server.url, "apiKey": api_key}}));
        run().finish(inferslo()).refused(2, "spec.target.apiKey: there is no key in INFERSLO_API_KEY");

        let mut command = inferslo();
        command.env("INFERSLO_API_KEY", format!("{KEY}\n")).env("RUST_LOG", "trace");
        let ended = run().finish(command);
        assert!(
            server.heads("").len() >= 3 && server.heads("").iter().all(|head| head.lines().any(|line| line == sent))
        );
        let files =
            ["out/report.json", "out/records.jsonl"].map(|name| fs::read_to_string(ended.run.path(name)).unwrap());
        let shown = [files.concat(), ended.finished.stdout, ended.finished.stderr].concat();
        assert!(shown.contains("wrong key [key]") && !shown.contains(KEY), "{shown}");
    }
}

#[test]
fn mutual_tls_needs_the_authority_the_name_and_a_client_certificate() {
    let (pki, stranger) = (Pki::new(), Pki::new());
    let mut roots = RootCertStore::empty();
    roots.add(pki.authority.der().clone()).unwrap();
    let (certificate, key) = pki.issue("llm.internal");
    let provider = Arc::new(aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider).build().unwrap(),
        )
        .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    let server = Server::with_tls(config.unwrap(), |request| request.answer(0));

    let identity = "--client-cert client.pem --client-key key.pem";
    let attempt = |authority: &str, name, client: &Pki, flags| {
        let target = json!({"url": server.url, "tls": {"ca": {"path": "ca.pem"}, "serverName": name}});
        let (certificate, key) = client.issue("client");
        let run = Run::new("", json!({"target": target, "models": [{"name": "m"}]}))
            .with_flags(flags)
            .with_file("ca.pem", authority);
        run.with_file("client.pem", certificate.pem()).with_file("key.pem", key.serialize_pem()).finish(inferslo())
    };
    let ours = pki.authority.pem();
    attempt(&ours, Some("llm.internal"), &pki, identity).with_outcome("Measured", 0);
    for ended in [
        attempt(&stranger.authority.pem(), Some("llm.internal"), &pki, identity),
        attempt(&ours, None, &pki, identity),
        attempt(&ours, Some("llm.internal"), &stranger, identity),
        attempt(&ours, Some("llm.internal"), &pki, ""),
    ] {
        assert_eq!(ended.report["summary"]["failures"], json!({"connect": 1}), "{}", ended.finished.stdout);
    }
    attempt("text", None, &pki, "").refused(2, "spec.target.tls: the CA: it is not certificates in PEM");
    attempt(&ours, None, &pki, "--client-cert ca.pem --client-key key.pem")
        .refused(2, "the client certificate and its key");
    assert_eq!(server.bodies().len(), 1);
}

#[test]
fn a_slip_in_a_file_with_a_key_is_refused_without_showing_the_key() {
    let secret = format!("apiVersion: v1\nkind: Secret\nstringData:\n  key: {KEY}\n");
    let config = format!("server:\n  type: vllm\n  api_key: {KEY}\n");
    let run = |target: String| {
        format!(
            "apiVersion: inferslo.dev/v1alpha1\nkind: BenchmarkRun\nmetadata: {{name: a}}\nspec:\n  target: {target}\n"
        )
    };
    for (command, file) in [
        ("validate -f -", format!("{secret}    other: a\n")),
        ("validate -f -", format!("{secret}  key: again\n")),
        ("import -", format!("{config}    base_url: a\n")),
        ("import -", format!("{config}  type: again\n")),
        ("import -", format!("server:\n  type: vllm\n  api_key: *{KEY}\n")),
        ("validate -f -", run(format!("{{url: 'http://a', apiKey: {KEY}}}"))),
        ("validate -f -", run(format!("{{url: 'http://user:{KEY}@a'}}"))),
    ] {
        let Finished { code, stdout, stderr } = finish(inferslo().args(command.split(' ')), &file);
        assert!(code == Some(2) && !format!("{stdout}{stderr}").contains(KEY), "{file}: {stderr}");
    }
}
