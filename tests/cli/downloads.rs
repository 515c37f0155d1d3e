//! Downloads and uploads on a network that fails now and then, or that has a proxy and an authority of its own.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer};

use crate::{
    common::{Pki, inferslo},
    runner::{Ended, Run, run},
    server::Server,
};

const ROWS: &str = "prompt,output_tokens\none,2\ntwo,2\n";

/// Reads the head of each connection's first request, and leaves the rest to a script.
struct Listener {
    url: String,
    request_lines: Arc<Mutex<Vec<String>>>,
}

impl Listener {
    fn start(mut script: impl FnMut(TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (url, request_lines) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let log = Arc::clone(&request_lines);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let head: Vec<_> =
                    BufReader::new(&socket).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                log.lock().unwrap().extend(head.into_iter().next());
                script(socket);
            }
        });
        Self { url, request_lines }
    }

    /// Gives each of `answers` once, and then the rows.
    fn answering(answers: &[&'static str]) -> Self {
        let mut answers = Vec::from(answers).into_iter();
        let whole = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{ROWS}", ROWS.len());
        Self::start(move |mut socket| socket.write_all(answers.next().unwrap_or(&whole).as_bytes()).unwrap())
    }

    /// A proxy whose every tunnel leads to `server`.
    fn tunnelling_to(server: &Server) -> Self {
        let address = server.url.replace("https://localhost", "127.0.0.1");
        Self::start(move |mut near| {
            let far = TcpStream::connect(&address).unwrap();
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        })
    }

    fn request_lines(&self) -> Vec<String> {
        self.request_lines.lock().unwrap().clone()
    }
}

fn dataset(host: &str) -> Value {
    json!({"workload": {"dataset": {"file": {"url": format!("{host}/rows.csv?sig=secret")}}}})
}

#[test]
fn a_download_is_tried_again_after_a_fault_that_may_pass_and_keeps_nothing_of_a_cut_body() {
    let target = Server::start(|request| request.answer(0));
    for fault in [
        "",
        "HTTP/1.1 503 X\r\n\r\n",
        "HTTP/1.1 429 X\r\nretry-after: 1\r\n\r\n",
        "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nprompt\nlost\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nc\r\nprompt\nlost\n\r\n",
    ] {
        let host = Listener::answering(&[fault]);
        let ended = run(&target.url, dataset(&host.url)).with_outcome("Measured", 0);
        assert_eq!((host.request_lines().len(), ended.figure("/rows/read")), (2, 2.0), "{fault}");
        assert!(ended.finished.stderr.contains("trying again") && !ended.finished.stderr.contains("secret"));
    }
}

#[test]
fn a_download_ends_at_a_refusal_or_after_five_tries() {
    let target = Server::start(|request| request.answer(0));
    for (answer, cause, tries) in [
        ("HTTP/1.1 403 X\r\n\r\n", "403 Forbidden", 1),
        ("HTTP/1.1 404 X\r\n\r\n", "404 Not Found", 1),
        ("HTTP/1.1 502 X\r\n\r\n", "502 Bad Gateway", 5),
    ] {
        let host = Listener::answering(&[answer; 5]);
        run(&target.url, dataset(&host.url)).refused(3, cause);
        assert_eq!(host.request_lines().len(), tries);
    }
    assert!(target.bodies().is_empty());
}

/// Serves the rows and takes uploads, under a certificate of `pki`.
fn private_store(pki: &Pki) -> Server {
    let (certificate, key) = pki.issue("localhost");
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::try_from(key.serialize_der()).unwrap());
    Server::with_pages_and_tls(&[("/rows.csv?sig=secret", ROWS)], config.unwrap(), |request| {
        _ = request.write("HTTP/1.1 200 OK\r\netag: \"1\"\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
    })
}

/// Downloads from `store` and uploads to it. As in a pod, `trusted` is in the second of two folders.
fn run_behind(proxy: &Listener, no_proxy: &str, store: &Server, bucket: &str, trusted: &Pki) -> Ended {
    let mut changes = dataset(&store.url);
    changes["output"] = json!({"bucket": {"url": bucket, "endpoint": store.url, "credentialsSecret": "keys"}});
    let run = Run::new(&Server::start(|request| request.answer(0)).url, changes);
    for (folder, pki) in [("image", &Pki::new()), ("added", trusted)] {
        fs::create_dir(run.path(folder)).unwrap();
        fs::write(run.path(folder).join("ca.crt"), pki.authority.pem()).unwrap();
    }
    let key = json!({"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": true}).to_string();
    let mut command = inferslo();
    // With keys, the cloud is never asked for an identity.
    command.env_clear().envs([
        ("AWS_ACCESS_KEY_ID", "AKID"),
        ("AWS_SECRET_ACCESS_KEY", "unsaid"),
        ("GOOGLE_SERVICE_ACCOUNT_KEY", &key),
        ("SSL_CERT_DIR", "image:added"),
        ("HTTP_PROXY", &proxy.url),
        ("HTTPS_PROXY", &proxy.url),
        ("NO_PROXY", no_proxy),
    ]);
    run.finish(command)
}

#[test]
fn downloads_and_uploads_go_through_the_proxy_and_the_load_does_not() {
    let pki = Pki::new();
    for (bucket, no_proxy, tunnels) in [("s3://bench", "", 4), ("gs://bench", "", 4), ("s3://bench", "localhost", 0)] {
        let store = private_store(&pki);
        let proxy = Listener::tunnelling_to(&store);
        let ended = run_behind(&proxy, no_proxy, &store, bucket, &pki).with_outcome("Measured", 0);
        assert_eq!(ended.figure("/summary/requests/succeeded"), 1.0);
        assert_eq!((store.heads("GET").len(), store.heads("PUT").len()), (1, 3), "{}", ended.finished.stderr);
        assert_eq!(
            proxy.request_lines(),
            vec![format!("CONNECT {} HTTP/1.1", &store.url["https://".len()..]); tunnels]
        );
    }
}

#[test]
fn a_certificate_of_another_authority_ends_a_download_at_once() {
    let store = private_store(&Pki::new());
    let proxy = Listener::tunnelling_to(&store);
    run_behind(&proxy, "", &store, "s3://bench", &Pki::new()).refused(3, "invalid peer certificate");
    assert_eq!((proxy.request_lines().len(), store.heads("").len()), (1, 0));
}
