//! `inferslo calibrate`, against the simulator and against servers that give it less.

use std::{
    fs,
    path::Path,
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo},
    runner::{Listening, signal},
    server::{Exchange, Server, sleep_ms, wait_until},
};

const KEPT: [&str; 4] = ["records.jsonl", "report.html", "report.json", "samples.jsonl"];

fn start(url: &str, folder: &Path, flags: &str) -> Child {
    let mut command = inferslo();
    command.args(["calibrate", "--url", url, "--output"]).arg(folder).args(flags.split_whitespace());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn ends(child: Child, code: i32, says: &[&str]) -> String {
    let Finished { code: found, stdout, stderr } = Finished::of(child.wait_with_output().unwrap());
    assert!(found == Some(code) && says.iter().all(|text| stderr.contains(text)), "{found:?}: {stdout}{stderr}");
    stdout
}

fn files(folder: &Path) -> Vec<String> {
    let mut names =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn engine(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("engine.json")).unwrap()).unwrap()
}

/// As many tokens as were asked for, 5 ms apart.
fn reply(exchange: &mut Exchange) {
    let (prompt, tokens) = (&exchange.body["prompt"], exchange.body["max_tokens"].as_u64().unwrap());
    let usage =
        json!({"prompt_tokens": prompt.as_str().unwrap().split_whitespace().count(), "completion_tokens": tokens});
    exchange.open_stream();
    for _ in 0..tokens {
        sleep_ms(5);
        exchange.text(" word");
    }
    exchange.event(json!({"choices": [], "usage": usage}));
    exchange.done();
}

#[test]
fn a_calibration_keeps_within_a_small_context_and_leaves_a_folder_that_other_commands_read() {
    let simulator = Listening::start(inferslo().args(["sim", "--kv-cache-tokens=2048", "--step-us=10000"]));
    let folder = tempfile::tempdir().unwrap();
    let calibration = start(&simulator.url, folder.path(), "--budget 13s --max-num-batched-tokens 1000");
    let printed = ends(calibration, 0, &["--kv-cache-tokens 2048", "--max-model-len 2048", "round 2"]);
    assert!(printed.contains("prefillToken") && printed.contains("coveragePercent"), "{printed}");
    assert_eq!(files(folder.path()), [&["engine.json", "model.json.gz"][..], &KEPT].concat());

    let report: Value = serde_json::from_slice(&fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    assert_eq!((&report["summary"]["requests"]["failed"], &report["stages"][3]["concurrency"]), (&json!(0), &json!(1)));
    let limits = engine(folder.path())["limits"].take();
    assert_eq!((&limits["kvCacheTokens"], &limits["maxNumBatchedTokens"]), (&json!(2048), &json!(1000)));
    assert_eq!(report["serverLimits"], json!({"kvCacheTokens": 2048, "maxNumBatchedTokens": 1000}));
    let [model, engine] = ["model.json.gz", "engine.json"].map(|name| folder.path().join(name));
    finish(inferslo().arg("score").arg("--model").arg(model).arg(folder.path()), "").succeeded();
    let rows = finish(inferslo().arg("predict").arg("--engine").arg(engine).arg(folder.path()), "").succeeded();
    assert_eq!(json!(rows.lines().count()), report["summary"]["requests"]["sent"]);
}

#[test]
fn a_server_without_gauges_gives_an_engine_and_no_model_not_even_an_earlier_one() {
    let (server, folder) = (Server::start(reply), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("model.json.gz"), "earlier").unwrap();
    let says = ["nor a flag gives --max-num-batched-tokens", "gave no sample", "no model.json.gz is written"];
    ends(start(&server.url, folder.path(), "--budget 5s --model second --max-num-seqs 64"), 0, &says);
    assert_eq!(files(folder.path()), [&["engine.json", "model.json.gz.previous"][..], &KEPT].concat());
    assert_eq!(
        (&engine(folder.path())["limits"]["maxNumSeqs"], &server.bodies()[0]["model"]),
        (&json!(64), &json!("second"))
    );
}

#[test]
fn an_interruption_keeps_what_was_measured() {
    let (server, folder) = (Server::start(reply), tempfile::tempdir().unwrap());
    let calibration = start(&server.url, folder.path(), "--budget 1m");
    // Past the warm-up, which is not recorded.
    wait_until(|| server.log.lock().unwrap().peak > 1);
    signal(&calibration, "INT");
    ends(calibration, 3, &["interrupted by a signal; what was measured is in"]);
    assert!(fs::read_to_string(folder.path().join("records.jsonl")).unwrap().lines().count() > 0);
}

#[test]
fn a_server_that_refuses_or_is_in_use_ends_it_after_one_round() {
    let busy = "vllm:num_requests_waiting 50\nvllm:num_requests_running 50\nvllm:kv_cache_usage_perc 0.5\n";
    let refuse = |exchange: &mut Exchange| {
        sleep_ms(50);
        exchange.status(401, r#"{"error": {"message": "no key"}}"#);
    };
    let servers = [(Server::start(refuse), "no key"), (Server::with_pages(&[("/metrics", busy)], reply), "not ours")];
    let started = servers.each_ref().map(|(server, says)| {
        let folder = tempfile::tempdir().unwrap();
        (start(&server.url, folder.path(), "--budget 45s --model m"), folder, says)
    });
    for (calibration, folder, says) in started {
        ends(calibration, 3, &[says]);
        assert_eq!(files(folder.path()), KEPT);
    }
    assert!(servers[0].0.bodies().len() < 100);
}

#[test]
fn a_server_that_lists_no_models_leaves_an_earlier_calibration_alone() {
    let (server, folder) = (Server::with_pages(&[], reply), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("engine.json"), "earlier").unwrap();
    ends(start(&server.url, folder.path(), ""), 3, &["404", "or give --model"]);
    assert_eq!(files(folder.path()), ["engine.json"]);
}

#[test]
fn bad_flags_are_refused_before_anything_is_sent() {
    let (server, folder) = (Server::start(reply), tempfile::tempdir().unwrap());
    for (url, flags, says) in [
        (&*server.url, "--budget 4s", "at least 5s"),
        (&server.url, "--budget 120", "not a duration"),
        (&server.url, "--max-num-seqs 0", "--max-num-seqs"),
        (&server.url, "--protocol Other", "OpenAIChat"),
        (&server.url, "--ca ca.pem", "need https"),
        (&server.url, "--api-key-file missing", "--api-key-file"),
        (&server.url.replace("http://", ""), "", "--url must be like"),
    ] {
        ends(start(url, folder.path(), flags), 2, &[says]);
    }
    assert_eq!((server.heads("").len(), files(folder.path()).len()), (0, 0));
}
