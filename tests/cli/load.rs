//! What reaches the server.

use std::{collections::HashSet, fs};

use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Run, inferslo_under, run},
    server::{Exchange, Server, sleep_ms},
};

#[test]
fn a_concurrency_peaks_at_exactly_its_figure_over_all_workers() {
    for concurrency in [45, 3] {
        let server = Server::start(move |request| {
            request.wait_for_peak(concurrency);
            request.answer(20);
        });
        let stage = json!({"concurrency": concurrency, "requests": 3 * concurrency});
        run(&server.url, json!({"load": {"workers": 4, "stages": [stage]}})).with_outcome("Measured", 0);
        let log = server.log.lock().unwrap();
        assert_eq!((log.peak, log.bodies.len()), (concurrency, 3 * concurrency));
    }
}

#[test]
fn a_rate_never_waits_for_replies_and_is_not_capped_by_the_soft_file_limit() {
    let server = Server::start(|request| {
        request.wait_for_peak(300);
        request.answer(0);
    });
    let run =
        Run::new(&server.url, json!({"load": {"arrival": "Constant", "stages": [{"rate": 300, "duration": "1s"}]}}));
    let child = run.spawn(inferslo_under("ulimit -Sn 64"));
    let ended = run.wait(child);
    assert_eq!(ended.report["summary"]["requests"], json!({"sent": 300, "succeeded": 300, "failed": 0, "good": 300}));
}

#[test]
fn a_concurrency_sends_nothing_after_its_duration_and_waits_for_what_it_sent() {
    let server = Server::start(|request| request.answer(50));
    let ended = run(&server.url, json!({"load": {"stages": [{"concurrency": 2, "duration": "1s"}]}}));
    assert!(ended.records.iter().all(|record| record["dueMs"].as_f64().unwrap() < 1000.0));
    assert_eq!(ended.figure("/summary/requests/succeeded"), server.bodies().len() as f64);
}

fn two_groups(seed: Option<u64>) -> Value {
    let lengths =
        json!({"groups": 2, "prefixTokens": {"mean": 32}, "questionTokens": {"mean": 16}, "outputTokens": {"mean": 2}});
    let stage = json!({"rate": 100, "requests": 20});
    json!({
        "workload": {"seed": seed, "sharedPrefix": lengths},
        "load": {"workers": 3, "arrival": "Constant", "warmup": "100ms", "stages": [stage, stage]},
    })
}

#[test]
fn warm_up_is_sent_but_not_reported_and_only_the_prefixes_repeat() {
    let server = Server::start(|request| request.answer(0));
    for runs in 1..=2 {
        let ended = run(&server.url, two_groups(None));
        assert_eq!((ended.figure("/summary/requests/sent"), ended.records.len()), (40.0, 40));
        let distinct = |words: std::ops::Range<usize>| {
            let part = |prompt: &String| prompt.split_whitespace().collect::<Vec<_>>()[words.clone()].join(" ");
            server.prompts().iter().map(part).collect::<HashSet<_>>().len()
        };
        assert_eq!((distinct(0..32), distinct(32..48)), (2 * runs, 50 * runs));
    }
}

#[test]
fn the_reported_seed_repeats_the_run() {
    let [first, second] = [(); 2].map(|()| Server::start(|request| request.answer(0)));
    let seed = run(&first.url, two_groups(None)).report["seed"].as_u64();
    run(&second.url, two_groups(seed));
    assert_eq!(HashSet::<String>::from_iter(first.prompts()), HashSet::from_iter(second.prompts()));
}

#[test]
fn ignore_eos_is_sent_unless_turned_off() {
    let server = Server::start(|request| request.answer(0));
    run(&server.url, json!({}));
    run("", json!({"target": {"url": format!("{}/v1/", server.url), "ignoreEos": false}}));
    assert_eq!(
        server.bodies().iter().map(|body| body["ignore_eos"].clone()).collect::<Vec<_>>(),
        [json!(true), json!(null)]
    );
}

const TOKENIZER: &str = include_str!("../fixtures/one-token-a-word.json");

fn without_usage(request: &mut Exchange) {
    request.open_stream();
    request.text(" one");
    sleep_ms(5);
    request.text(" two three four");
    request.done();
}

#[test]
fn with_no_usage_the_tokenizer_counts_and_with_neither_the_events_do() {
    let server = Server::start(without_usage);
    assert_eq!(
        run(&server.url, json!({})).report["summary"]["tokens"],
        json!({"askedInput": 8, "askedOutput": 2, "output": 2, "countedBy": {"events": 1}})
    );

    let run = Run::new(&server.url, json!({"tokenizer": {"file": {"path": "tokenizer.json"}}}));
    fs::write(run.path("tokenizer.json"), TOKENIZER).unwrap();
    let child = run.spawn(inferslo());
    assert_eq!(
        run.wait(child).report["summary"]["tokens"],
        json!({"askedInput": 8, "askedOutput": 2, "input": 8, "output": 4, "countedBy": {"tokenizer": 1}})
    );
}

#[test]
fn a_hub_token_goes_to_the_hub_and_nowhere_else() {
    let hub = Server::with_pages(&[("/org/model/resolve/v2/tokenizer.json", TOKENIZER)], |_| ());
    let server = Server::start(without_usage);
    for (revision, code) in [("v2", 0), ("missing", 3)] {
        let tokenizer = json!({"huggingFace": {"repo": "org/model", "revision": revision, "endpoint": hub.url}});
        let run = Run::new(&server.url, json!({"tokenizer": tokenizer}));
        let mut command = inferslo();
        command.env("HF_TOKEN", "secret-token").env("NO_PROXY", "127.0.0.1");
        let child = run.spawn(command);
        let ended = run.wait(child);
        assert_eq!(ended.finished.code, Some(code), "{}", ended.finished.stderr);
        let elsewhere = [server.log.lock().unwrap().heads.concat(), ended.finished.stderr, ended.report.to_string()];
        assert!(!elsewhere.concat().contains("secret-token"));
    }
    assert!(hub.log.lock().unwrap().heads.iter().all(|head| head.contains("authorization: Bearer secret-token")));
}

#[test]
fn tokens_packed_into_events_are_counted_by_the_usage() {
    let server = Server::start(|request| {
        request.open_stream();
        for text in [" a", " b c d e", " f g h i"] {
            sleep_ms(40);
            request.text(text);
        }
        request.event(json!({"choices": [], "usage": {"prompt_tokens": 8, "completion_tokens": 9}}));
        request.done();
    });
    let ended = run(&server.url, json!({})).with_outcome("Measured", 0);
    // Two gaps, and eight tokens after the first.
    assert!((ended.figure("/summary/tpotMs/mean") - ended.figure("/summary/itlMs/mean") / 4.0).abs() < 0.01);
    assert!(ended.finished.stdout.contains("Warning: the replies had 9 tokens where 2 were asked for"));
}
