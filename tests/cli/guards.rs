//! What keeps a run from hurting a server, and a server from falling behind its past.

use std::{fs, io::Read};

use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Listening, Run, run},
    server::Server,
};

#[test]
fn a_send_past_max_in_flight_is_a_failed_request() {
    let server = Server::start(|request| request.answer(3000));
    let load = json!({"workers": 2, "maxInFlight": 5, "stages": [{"rate": 1000, "requests": 40}]});
    let ended = run(&server.url, json!({"load": load, "slo": {"ttft": "1m"}})).with_outcome("SloMissed", 1);
    let sent = server.bodies().len();
    assert_eq!(
        (server.log.lock().unwrap().peak, &ended.report["summary"]["failures"]),
        (5, &json!({"skipped": 40 - sent}))
    );
}

#[test]
fn errors_abort_a_run_and_its_finished_stages_are_kept() {
    let server =
        Server::start(|request| if request.number <= 30 { request.answer(0) } else { request.status(500, "no") });
    let stages = json!([{"concurrency": 1, "requests": 20}, {"concurrency": 1, "duration": "1h"}]);
    let ended = run(&server.url, json!({"load": {"abortOn": {"errorPercent": 50}, "stages": stages}}))
        .with_outcome("Aborted", 3);
    assert!(ended.message().contains("abortOn.errorPercent is 50; the last as http5xx"), "{}", ended.message());
    assert_eq!(ended.report["stages"][0]["summary"]["requests"]["succeeded"], 20);
    assert!(server.bodies().len() < 50);
}

#[test]
fn a_queue_that_cannot_be_watched_is_refused_before_any_load() {
    let server = Server::start(|request| request.answer(0));
    let load = json!({"abortOn": {"waitingRequests": 5}, "stages": [{"rate": 1, "requests": 1}]});
    let ended = run(&server.url, json!({"load": load})).with_outcome("Aborted", 3);
    assert!(ended.message().contains("gave no gauges") && server.bodies().is_empty(), "{}", ended.message());
}

#[test]
fn a_queue_that_can_no_longer_be_watched_aborts_the_run() {
    let server = Listening::start(inferslo().args(["sim"]));
    let load = json!({"abortOn": {"waitingRequests": 500}, "stages": [{"rate": 1, "duration": "1h"}]});
    let run = Run::new(&server.url, json!({"load": load}));
    let mut child = run.spawn(inferslo());
    // Its first word is that the stage has started.
    child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    drop(server);
    assert!(run.wait(child).with_outcome("Aborted", 3).message().contains("stopped giving its gauges"));
}

#[test]
fn a_run_is_held_against_an_earlier_report_of_the_same_workload() {
    let servers = [200, 2000].map(|ttft_ms| Server::start(move |request| request.answer(ttft_ms)));
    let load = |requests| json!({"stages": [{"concurrency": 20, "requests": requests}]});
    let earlier = run(&servers[0].url, json!({"load": load(20)}));
    let report = fs::read_to_string(earlier.run.path("out/report.json")).unwrap();
    let against = |server: &Server, requests, report: &str| {
        let file = json!({"configMap": {"name": "last-pass", "key": "report.json"}});
        let baseline = json!({"file": file, "maxRegressionPercent": {"ttftP95": 300}});
        let run = Run::new(&server.url, json!({"load": load(requests), "baseline": baseline}));
        run.with_file("earlier.json", report).with_flags("--baseline earlier.json").finish(inferslo())
    };
    against(&servers[0], 20, &report).with_outcome("Measured", 0);
    let slower = against(&servers[1], 20, &report).with_outcome("Regressed", 1);
    assert_eq!(slower.figure("/baseline/ttftP95/baseline"), earlier.figure("/summary/ttftMs/p95"));
    against(&servers[0], 21, &report).with_outcome("Inconclusive", 3);
    against(&servers[0], 20, &report[..100]).refused(2, "baseline");
}

#[test]
fn with_json_logs_every_line_is_json_and_the_last_error_too() {
    let server = Server::start(|request| request.answer(0));
    for (changes, level) in [(json!({}), "INFO"), (json!({"load": {"workers": 0}}), "ERROR")] {
        let logs = Run::new(&server.url, changes).with_flags("--log-format json").finish(inferslo()).finished.stderr;
        let levels: Vec<_> =
            logs.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["level"].take()).collect();
        assert_eq!(levels.last(), Some(&json!(level)), "{logs}");
    }
}
