//! An output folder loses nothing, and never shows an older verdict for a run.

use std::{
    fs::{self, File},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use serde_json::json;

use crate::{
    common::inferslo,
    runner::{Run, inferslo_under, run, signal},
    server::Server,
};

const FILES: [&str; 4] = ["report.html", "report.json", "records.jsonl", "samples.jsonl"];

fn contents(run: &Run, suffix: &str) -> [Option<String>; 4] {
    FILES.map(|name| fs::read_to_string(run.path(&format!("out/{name}{suffix}"))).ok())
}

fn names(run: &Run) -> Vec<String> {
    let mut names =
        Vec::from_iter(fs::read_dir(run.path("out")).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn a_run_that_measured_nothing_destroys_nothing() {
    let server = Server::start(|request| request.answer(0));
    let down = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let first = run(&server.url, json!({})).run;
    let results = contents(&first, "");

    let unstarted = first.changed(&down, json!({})).finish(inferslo());
    unstarted.refused(3, "still has an earlier run's results");
    assert_eq!((contents(&unstarted.run, ""), names(&unstarted.run).len()), (results.clone(), 4));

    let mut folder = unstarted.run.changed(&down, json!({"models": [{"name": "m"}]}));
    for _ in 0..2 {
        folder = folder.finish(inferslo()).with_outcome("SloMissed", 1).run;
        assert_eq!(contents(&folder, ".previous"), results);
    }
    assert_eq!(names(&folder.changed(&server.url, json!({})).finish(inferslo()).run).len(), 4);
}

#[test]
fn a_folder_takes_one_run_at_a_time_and_a_killed_run_leaves_no_older_verdict() {
    let server = Server::start(|request| request.answer(10));
    let run = run(&server.url, json!({})).run;
    let run = run.changed(&server.url, json!({"load": {"stages": [{"concurrency": 1, "duration": "1h"}]}}));
    let mut first = run.spawn(inferslo());
    server.wait_for_requests(3);
    let second = run.finish(inferslo());
    second.refused(2, "another run is writing to");
    assert!(second.run.path("out/report.json.partial").exists());
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(
        contents(&second.run, "") == [const { None }; 4]
            && contents(&second.run, ".previous").iter().all(Option::is_some)
    );
}

#[test]
fn a_regression_never_becomes_its_own_baseline() {
    let ttft_ms = Arc::new(AtomicU64::new(100));
    let now = Arc::clone(&ttft_ms);
    let server = Server::start(move |request| request.answer(now.load(Ordering::SeqCst)));
    let mut changes = json!({"load": {"stages": [{"concurrency": 20, "requests": 20}]}});
    let mut folder = run(&server.url, changes.clone()).run;
    changes["baseline"] = json!({"file": {"path": "out/report.json"}, "maxRegressionPercent": {"ttftP95": 500}});
    for (ms, outcome, code) in [(3000, "Regressed", 1), (3000, "Regressed", 1), (100, "Measured", 0)] {
        ttft_ms.store(ms, Ordering::SeqCst);
        folder = folder.changed(&server.url, changes.clone()).finish(inferslo()).with_outcome(outcome, code).run;
    }
}

#[test]
fn records_that_do_not_fit_leave_the_report_and_whole_lines() {
    let server = Server::start(|request| request.answer(0));
    let changes = json!({"load": {"stages": [{"concurrency": 4, "requests": 600}]}, "slo": {"e2e": "1ns"}});
    let run = run(&server.url, json!({})).run.changed(&server.url, changes);
    // In blocks of 512 bytes.
    let ended = run.finish(inferslo_under("ulimit -f 200")).with_outcome("SloMissed", 3);
    assert!(
        (100..600).contains(&ended.records.len()) && ended.report["warnings"].to_string().contains("lack their ends")
    );
    assert!(fs::read_to_string(ended.run.path("out/report.html")).unwrap().contains("SloMissed"));

    let sent = server.bodies().len();
    ended.run.finish(inferslo_under("ulimit -f 1; trap '' XFSZ")).refused(2, "cannot write to");
    assert_eq!(server.bodies().len(), sent);
}

#[test]
fn streams_that_cannot_be_written_cost_no_file() {
    let server = Server::start(|request| request.answer(0));
    let stage = json!({"concurrency": 1, "requests": 1});
    for (redirect, code) in [("exec 2>/dev/full", 0), ("exec >/dev/full 2>&1", 3)] {
        if File::open("/dev/full").is_ok() {
            let ended =
                Run::new(&server.url, json!({"load": {"stages": [stage, stage]}})).finish(inferslo_under(redirect));
            assert_eq!((ended.finished.code, ended.records.len(), names(&ended.run).len()), (Some(code), 2, 4));
        }
    }
    let run = Run::new(&server.url, json!({"load": {"stages": [stage, stage]}}));
    let mut child = run.spawn(inferslo());
    drop((child.stdout.take(), child.stderr.take()));
    let ended = run.wait(child);
    assert_eq!((ended.finished.code, &ended.report["outcome"]), (Some(0), &json!("Measured")));
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let server = Server::start(|request| request.answer(100));
    let run = Run::new(&server.url, json!({"load": {"stages": [{"concurrency": 1, "requests": 10}]}}));
    let child = run.spawn(inferslo_under("trap '' HUP"));
    server.wait_for_requests(1);
    signal(&child, "HUP");
    run.wait(child).with_outcome("Measured", 0);
}
