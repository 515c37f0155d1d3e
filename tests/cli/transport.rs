//! HTTP and TLS as real servers and proxies speak them.

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    thread,
};

use serde_json::{Value, json};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer};

use crate::{
    common::inferslo,
    runner::{Run, run},
    server::{Exchange, Server},
};

const STREAM: &str =
    "data: {\"choices\": [{\"text\": \"é\"}]}\r\n\r\ndata: {\"choices\": [{\"text\": \"b\"}]}\n\ndata: [DONE]\n\n";

fn chunked() -> String {
    let (first, rest) = STREAM.split_at(10);
    format!(
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nA;x=y\r\n{first}\r\n{:x}\r\n{rest}\r\n0\r\na: b\r\n\r\n",
        rest.len()
    )
}

fn keep_alive(request: &mut Exchange) {
    request.keep_alive = request.write(&chunked());
}

fn five_requests() -> Value {
    json!({"models": [{"name": "m"}], "load": {"stages": [{"concurrency": 1, "requests": 5}]}})
}

#[test]
fn every_framing_gives_the_same_tokens_whole_or_a_character_at_a_time() {
    for response in [
        chunked().replace("OK\r\n", "OK\r\nConnection: close\r\n"),
        format!("HTTP/1.0 200 OK\r\n\r\n{STREAM}"),
        format!("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{STREAM}", STREAM.len()),
    ] {
        let server = Server::start(move |request| match request.number % 2 {
            0 => _ = request.write(&response),
            _ => response.chars().for_each(|character| _ = request.write(&character.to_string())),
        });
        assert_eq!(run(&server.url, five_requests()).figure("/summary/tokens/output"), 10.0);
    }
}

#[test]
fn a_connection_is_used_again() {
    let server = Server::start(keep_alive);
    assert_eq!(run(&server.url, five_requests()).figure("/summary/requests/succeeded"), 5.0);
    assert_eq!(server.log.lock().unwrap().connections, 1);
}

#[test]
fn a_connection_that_was_closed_or_spoiled_while_idle_fails_no_request() {
    let scripts: [fn(&mut Exchange); 2] =
        [|request| _ = request.write(&chunked()), |request| request.keep_alive = request.write(&(chunked() + "more"))];
    for script in scripts {
        let server = Server::start(script);
        let ended = run(&server.url, json!({"load": {"arrival": "Constant", "stages": [{"rate": 1, "requests": 3}]}}));
        assert_eq!((ended.figure("/summary/requests/succeeded"), server.log.lock().unwrap().connections), (3.0, 3));
    }
}

#[test]
fn a_refusal_that_comes_before_the_request_is_written_keeps_its_status() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            socket.read_exact(&mut [0; 16]).unwrap();
            socket.write_all(b"HTTP/1.1 413 Too Large\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    let workload = json!({"random": {"inputTokens": {"mean": 2_000_000}, "outputTokens": {"mean": 1}}});
    let ended = run(&url, json!({"models": [{"name": "m"}], "workload": workload}));
    assert_eq!(ended.report["summary"]["failures"], json!({"http4xx": 1}));
}

#[test]
fn tls_needs_a_trusted_certificate_for_the_name() {
    for (name, trusted, succeeded) in [("localhost", true, 5.0), ("localhost", false, 0.0), ("elsewhere", true, 0.0)] {
        let [ours, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
        let key = PrivateKeyDer::try_from(ours.signing_key.serialize_der()).unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![ours.cert.der().clone()], key)
            .unwrap();
        let server = Server::with_tls(config, keep_alive);

        let run = Run::new(&server.url, five_requests());
        fs::write(run.path("ca.pem"), if trusted { ours.cert.pem() } else { other.cert.pem() }).unwrap();
        let mut command = inferslo();
        command.env("SSL_CERT_FILE", run.path("ca.pem")).env_remove("SSL_CERT_DIR");
        let child = run.spawn(command);
        let ended = run.wait(child);
        assert_eq!(ended.figure("/summary/requests/succeeded"), succeeded, "{}", ended.finished.stdout);
        assert_eq!(ended.report["summary"]["failures"]["connect"].as_f64().unwrap_or(0.0), 5.0 - succeeded);
        assert_eq!(server.log.lock().unwrap().connections, usize::from(succeeded > 0.0));
    }
}

#[test]
fn a_body_that_is_held_open_after_done_does_not_hold_its_slot() {
    let server = Server::start(|request| {
        request.write(&format!("HTTP/1.1 200 OK\r\n\r\n{STREAM}"));
        request.wait_for_peak(5);
    });
    let ended = run(&server.url, five_requests());
    let times = |field: &'static str| ended.records.iter().map(move |record| record[field].as_f64().unwrap());
    let ends = times("sentMs").zip(times("e2eMs")).map(|(sent, e2e)| sent + e2e);
    assert!(ended.records.len() == 5 && ends.zip(times("dueMs").skip(1)).all(|(end, due)| (due - end).abs() < 0.01));
}
