//! From what a server does to the report and the exit code.

use std::{net::TcpListener, process::Command};

use serde_json::json;

use crate::{
    common::inferslo,
    runner::{Run, inferslo_under, run, signal},
    server::{Exchange, Server, sleep_ms},
};

#[test]
fn forty_of_a_hundred_answered_503_is_sixty_percent() {
    let server = Server::start(|request| match request.number % 5 {
        0 | 1 => request.status(503, r#"{"error": {"message": "overloaded"}}"#),
        _ => request.answer(0),
    });
    let changes = json!({"load": {"stages": [{"rate": 200, "requests": 100}]}, "slo": {"ttft": "1m"}});
    let ended = run(&server.url, changes).with_outcome("SloMissed", 1);
    assert_eq!(ended.figure("/summary/attainmentPercent"), 60.0);
    assert_eq!(ended.report["summary"]["failures"], json!({"http5xx": 40}));
    assert_eq!(ended.report["failureExamples"]["http5xx"], json!(["503 Service Unavailable: overloaded"]));
    assert_eq!(ended.report["models"], json!([{"name": "first", "summary": ended.report["summary"]}]));
    assert_eq!(
        (server.bodies().len(), ended.records.iter().filter(|record| record["good"] == true).count()),
        (100, 60)
    );
}

#[test]
fn percentiles_over_four_workers_are_those_of_all_their_records() {
    let server = Server::start(|request| request.answer(if request.number % 10 == 0 { 1000 } else { 100 }));
    let changes = json!({"load": {"workers": 4, "stages": [{"rate": 50, "requests": 100}]}, "slo": {"ttft": "1m"}});
    let ended = run(&server.url, changes).with_outcome("SloMet", 0);
    let mut ttfts: Vec<_> = ended.records.iter().map(|record| record["ttftMs"].as_f64().unwrap()).collect();
    ttfts.sort_by(f64::total_cmp);
    let (p50, p95) = (ended.figure("/summary/ttftMs/p50"), ended.figure("/summary/ttftMs/p95"));
    assert!((p50 / ttfts[49] - 1.0).abs() <= 0.001 && (p95 / ttfts[94] - 1.0).abs() <= 0.001, "{p50} {p95} {ttfts:?}");
    assert!((100.0..1000.0).contains(&p50) && p95 >= 1000.0, "{p50} {p95}");
}

#[test]
fn three_models_get_their_shares_and_add_up_to_the_run() {
    let server = Server::start(|request| request.answer(0));
    let models = json!([{"name": "a", "share": 0.5}, {"name": "b", "share": 0.3}, {"name": "c", "share": 0.2}]);
    let changes = json!({"models": models, "load": {"workers": 3, "stages": [{"concurrency": 7, "requests": 100}]}});
    let ended = run(&server.url, changes).with_outcome("Measured", 0);
    for (index, (name, share)) in [("a", 50), ("b", 30), ("c", 20)].into_iter().enumerate() {
        assert_eq!(server.bodies().iter().filter(|body| body["model"] == name).count(), share);
        assert_eq!(ended.figure(&format!("/models/{index}/summary/requests/sent")), share as f64);
    }
    assert_eq!((ended.figure("/summary/requests/sent"), ended.figure("/summary/tokens/output")), (100.0, 200.0));
}

#[test]
fn each_way_to_fail_lands_in_its_class_and_is_never_retried() {
    type Script = fn(&mut Exchange);
    let scripts: [(&str, Script); 10] = [
        ("http429", |request| request.status(429, "")),
        ("http4xx", |request| request.status(400, include_str!("../fixtures/vllm/error-400-too-long.json"))),
        ("malformed", |request| request.status(307, "")),
        ("malformed", |request| request.status(200, "<html>Sign in</html>")),
        ("truncated", |_| ()),
        ("truncated", |request| _ = request.write("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n9\r\ndata")),
        ("truncated", |request| {
            request.open_stream();
            request.text("a");
        }),
        ("streamError", |request| {
            request.open_stream();
            request.text("a");
            request.event(json!({"error": {"message": "\u{1b}[31mred"}}));
        }),
        ("malformed", |request| {
            request.open_stream();
            while request.write(&"x".repeat(1 << 16)) {}
        }),
        ("timeout", |request| {
            request.open_stream();
            while request.write(": ping\n\n") {
                sleep_ms(20);
            }
        }),
    ];
    for (class, script) in scripts {
        let server = Server::start(script);
        let timeout = if class == "timeout" { "2s" } else { "1m" };
        let changes = json!({"load": {"requestTimeout": timeout, "stages": [{"concurrency": 1, "requests": 1}]}});
        let ended = run(&server.url, changes).with_outcome("SloMissed", 1);
        assert_eq!((&ended.report["summary"]["failures"], server.bodies().len()), (&json!({class: 1}), 1));
        assert!(ended.report["summary"]["ttftMs"].is_null() && !ended.finished.stdout.contains('\u{1b}'));
    }
}

#[test]
fn a_target_that_is_down_misses_its_slo_or_with_no_model_named_cannot_start() {
    let url = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let ended = run(&url, json!({"models": [{"name": "m"}], "slo": {"minRequests": 1}})).with_outcome("SloMissed", 1);
    assert_eq!(ended.report["summary"]["failures"], json!({"connect": 1}));
    assert!(run(&url, json!({})).with_outcome("Aborted", 3).message().contains("spec.models is not set"));
}

#[test]
fn a_signal_aborts_the_run_and_writes_the_report_so_far() {
    for name in ["INT", "TERM", "HUP"] {
        let server = Server::start(|request| request.answer(0));
        let stages = json!([{"concurrency": 1, "requests": 5}, {"concurrency": 1, "duration": "1h"}]);
        let run = Run::new(&server.url, json!({"load": {"stages": stages}}));
        // Tests that run under nohup would hand down its disregard for SIGHUP.
        let mut command = Command::new("env");
        command.arg("--default-signal=HUP").arg(inferslo().get_program());
        let child = run.spawn(command);
        server.wait_for_requests(7);
        signal(&child, name);
        let ended = run.wait(child).with_outcome("Aborted", 3);
        assert_eq!(ended.figure("/stages/0/summary/requests/sent"), 5.0);
        assert!(ended.records.len() > 5 && ended.finished.stdout.contains("Warning: stage 2 was cut short"));
        assert_eq!(ended.figure("/summary/requests/sent"), ended.records.len() as f64);
    }
}

#[test]
fn a_stalled_client_is_inconclusive_and_does_not_blame_the_server() {
    for stage in [json!({"rate": 20, "requests": 80}), json!({"concurrency": 4, "requests": 80})] {
        let server = Server::start(|request| request.answer(200));
        let load = json!({"maxSendLag": "100ms", "arrival": "Constant", "stages": [stage]});
        let run = Run::new(&server.url, json!({"load": load, "slo": {"ttft": "1ns"}}));
        let child = run.spawn(inferslo());
        server.wait_for_requests(4);
        signal(&child, "STOP");
        sleep_ms(1000);
        signal(&child, "CONT");
        assert!(run.wait(child).with_outcome("Inconclusive", 3).message().contains("more CPU"));
    }
}

#[test]
fn a_client_out_of_sockets_is_inconclusive_and_says_what_to_raise() {
    let server = Server::start(|request| request.answer(2000));
    let run = Run::new(&server.url, json!({"load": {"stages": [{"concurrency": 100, "requests": 100}]}, "slo": {}}));
    let child = run.spawn(inferslo_under("ulimit -n 48"));
    assert!(run.wait(child).with_outcome("Inconclusive", 3).message().contains("open-file limit"));
}
