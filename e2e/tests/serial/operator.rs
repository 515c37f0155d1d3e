//! The operator dies, moves or goes away.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{Sender, channel},
    },
    thread::spawn,
    time::Duration,
};

use serde_json::{Value, json};

use super::{assert_sent_once, stages};
use crate::{
    common::{finish, inferslo, with},
    daemon::Daemon,
    namespace::{Namespace, WORKERS, assert_cause, eventually, in_cluster},
    release::{OPERATORS, Release},
};

/// Passes a connection on to the API server at `socket`, until a write succeeds. That answer is withheld.
fn relay_until_a_write(mut client: TcpStream, socket: &Path, written: Sender<()>) {
    let mut server = UnixStream::connect(socket).unwrap();
    let (mut from_client, mut to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let is_writing = Arc::new(AtomicBool::new(false));
    let note_writing = Arc::clone(&is_writing);
    spawn(move || {
        let mut bytes = [0; 65536];
        while let Ok(length @ 1..) = from_client.read(&mut bytes) {
            if ["POST /", "PUT /", "PATCH /", "DELETE /"]
                .iter()
                .any(|verb| bytes[..length].starts_with(verb.as_bytes()))
            {
                note_writing.store(true, SeqCst);
            }
            _ = to_server.write_all(&bytes[..length]);
        }
        _ = to_server.shutdown(Shutdown::Both);
    });
    let mut bytes = [0; 65536];
    while let Ok(length @ 1..) = server.read(&mut bytes) {
        if is_writing.swap(false, SeqCst) && bytes.starts_with(b"HTTP/1.1 20") {
            _ = written.send(());
        } else {
            _ = client.write_all(&bytes[..length]);
        }
    }
}

fn kubeconfig_for(listener: &TcpListener, path: PathBuf) -> PathBuf {
    let server = format!("http://{}", listener.local_addr().unwrap());
    let contexts = json!([{"name": "relay", "context": {"cluster": "relay"}}]);
    let clusters = json!([{"name": "relay", "cluster": {"server": server}}]);
    fs::write(&path, json!({"current-context": "relay", "contexts": contexts, "clusters": clusters}).to_string())
        .unwrap();
    path
}

#[test]
#[ignore = "needs the cluster"]
fn an_operator_killed_after_every_write_sends_nothing_twice() {
    Release::with(json!({"replicas": 0}));
    let namespace = Namespace::with_pool();
    let proxy = Daemon::spawn("kubectl proxy --unix-socket=api.sock", &[]);
    let (socket, listener) = (proxy.path("api.sock"), TcpListener::bind("127.0.0.1:0").unwrap());
    eventually("the proxy", || UnixStream::connect(&socket).ok());
    let (kubeconfig, (tell, written)) = (kubeconfig_for(&listener, proxy.path("kubeconfig")), channel());
    spawn(move || {
        for client in listener.incoming() {
            let (socket, tell) = (socket.clone(), tell.clone());
            spawn(move || relay_until_a_write(client.unwrap(), &socket, tell));
        }
    });

    namespace.start_run("run", with(stages(3, 20), &json!({"output": {"configMap": "report"}})));
    let arguments = ["operator", "--listen=127.0.0.1:0", "--image=localhost/inferslo:dev", "--namespace", &namespace.0];
    let mut deaths = 0;
    while namespace.kubectl("get jobs -ojsonpath={.items[*].status.succeeded}") != "2" {
        let mut operator =
            inferslo().args(arguments).env("KUBECONFIG", &kubeconfig).env("RUST_LOG", "warn").spawn().unwrap();
        deaths += usize::from(written.recv_timeout(Duration::from_secs(5)).is_ok());
        operator.kill().unwrap();
        operator.wait().unwrap();
        assert!(deaths < 200 && namespace.kubectl("get jobs -ojsonpath={.items[*].status.failed}").is_empty());
    }
    assert!(deaths >= 20, "only {deaths} deaths");
    assert_sent_once(&namespace, 3);
}

#[test]
#[ignore = "needs the cluster"]
fn leadership_moves_when_the_leader_stops_and_when_it_is_killed() {
    let (release, namespace) = (Release::with(json!({"replicas": 2})), Namespace::with_pool());
    let first = release.leader("");
    namespace.start_run("run", stages(3, 5));
    namespace.await_message("benchmarkrun/run", "stage 1");
    let says_it_leads = |(pod, _): &(String, String)| {
        let page =
            release.home.kubectl(&format!("get --raw /api/v1/namespaces/inferslo/pods/{pod}:8080/proxy/metrics"));
        assert_eq!(page.contains("\ninferslo_leader 1"), page.contains("inferslo_requests_total"));
        page.contains("\ninferslo_leader 1").then(|| pod.clone())
    };
    assert_eq!(release.home.pods(OPERATORS).iter().filter_map(says_it_leads).collect::<Vec<_>>(), [&*first]);

    release.home.kubectl(&format!("delete pod {first} --wait=false"));
    let second = release.leader(&first);
    namespace.await_status("benchmarkrun/run", "a finished stage", |status| status["stages"][0].is_object());
    release.home.kill(&second);
    assert_sent_once(&namespace, 3);

    let logs =
        release.home.kubectl(&format!("logs --previous {second}")) + &namespace.kubectl(&format!("logs -l {WORKERS}"));
    let messages: Vec<_> =
        logs.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["message"].take()).collect();
    assert!(messages.contains(&json!("leading")) && messages.contains(&json!("starting stage 3")), "{logs}");
}

#[test]
#[ignore = "needs the cluster"]
fn with_the_operator_gone_the_workers_stop_by_themselves() {
    let (release, namespace) = (Release::standard(), Namespace::with_pool());
    namespace.start_run("run", with(stages(2, 2), &json!({"timeouts": {"orders": "10s"}})));
    namespace.await_message("benchmarkrun/run", "stage 1");
    release.set(json!({"replicas": 0}));
    namespace.await_no_running_worker();
    assert_eq!(namespace.total_answered(), 40);

    release.set(json!({}));
    let status = namespace.outcome("run", "Inconclusive");
    assert_cause(&status, "WorkerLost", "no order came from the operator in 10s");
    assert_eq!((&status["summary"]["requests"]["sent"], namespace.total_answered()), (&json!(40), 40));
}

#[test]
#[ignore = "needs the cluster"]
fn a_confined_operator_has_no_right_outside_its_namespaces() {
    let (inside, outside) = (Namespace::with_pool(), Namespace::new());
    Release::with(json!({"namespaces": [inside.0], "gatewayNamespaces": [outside.0]}));
    outside.start_run("run", json!({}));
    inside.start_run("run", json!({}));
    assert_sent_once(&inside, 1);
    assert_eq!(outside.get("benchmarkrun/run")["status"], json!({"observedGeneration": -1}));
    let rights = outside.kubectl("auth can-i --list --no-headers --as=system:serviceaccount:inferslo:inferslo");
    let kinds = rights.lines().filter(|line| !line.starts_with([' ']) && !line.starts_with("selfsubject"));
    let mut kinds: Vec<_> = kinds.filter_map(|line| line.split([' ', '.']).next()).collect();
    kinds.sort_unstable();
    assert_eq!(kinds, ["gateways", "httproutes", "listenersets", "xlistenersets"]);
}

#[test]
#[ignore = "needs the cluster"]
fn kustomize_installs_an_operator_that_works() {
    let (release, namespace) = (Release::with(json!({"replicas": 0})), Namespace::with_pool());
    // The manual's overlay, under names that leave the chart's release alone.
    let parent = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(env!("CARGO_MANIFEST_DIR"), parent.path().join("inferslo")).unwrap();
    let overlay = tempfile::tempdir_in(&parent).unwrap();
    let manual =
        include_str!("../../../docs/guides/install.md").split("```yaml").nth(1).unwrap().split("```").next().unwrap();
    let ours = manual.replace("example.com/inferslo", "localhost/inferslo, newTag: dev");
    fs::write(overlay.path().join("kustomization.yaml"), ours + "namePrefix: plain-\n").unwrap();
    let apply = ["apply", "--server-side", "--force-conflicts", "-k"];
    finish(in_cluster("kubectl").args(apply).arg(overlay.path()), "").succeeded();
    namespace.start_run("run", json!({}));
    assert_sent_once(&namespace, 1);
    release.home.kubectl("delete deployment/plain-inferslo service/plain-inferslo-metrics");
}
