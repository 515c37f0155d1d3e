//! Datasets and sessions.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Run, run},
    server::Server,
    tokenizers::{TOKENIZER, beside_manifest},
};

const PROMPTS: &str = "prompt,output_tokens\nfirst,3\nsecond,\n";

fn dataset(file: Value) -> Value {
    json!({"workload": {"dataset": {"file": file}}, "load": {"workers": 3, "stages": [{"concurrency": 3, "requests": 12}]}})
}

#[test]
fn a_dataset_wraps_around_over_all_workers_and_never_repeats_a_prompt() {
    let server =
        Server::with_pages(&[("/v1/models", r#"{"data": [{"id": "m"}]}"#), ("/rows?sig=1", PROMPTS)], |request| {
            request.answer(0)
        });
    let by_url = Run::new(&server.url, dataset(json!({"url": format!("{}/rows?sig=1", server.url)})));
    let by_path = Run::new(&server.url, dataset(json!({"path": "rows.csv"}))).with_file("rows.csv", PROMPTS);
    let by_flag = Run::new(&server.url, dataset(json!({"pvc": {"name": "data", "path": "rows"}})));
    for run in [by_url, by_path, by_flag.with_file("mine", PROMPTS).with_flags("--data mine")] {
        let ended = run.finish(inferslo()).with_outcome("Measured", 0);
        assert_eq!(ended.report["rows"], json!({"read": 2, "used": 2, "digest": "ea62b3c21fae9feb"}));
        assert!(!ended.report["warnings"].to_string().contains("rows"));
    }
    assert_eq!(server.prompts().into_iter().collect::<HashSet<_>>().len(), 36);
    let asked =
        |body: &Value| json!([body["prompt"].as_str().unwrap().lines().last(), body["max_tokens"], body["ignore_eos"]]);
    for expected in [json!(["first", 3, true]), json!(["second", 1024, null])] {
        assert_eq!(server.bodies().iter().filter(|body| asked(body) == expected).count(), 18);
    }
}

#[test]
fn a_file_that_cannot_be_used_is_refused_before_any_load() {
    let server = Server::start(|request| request.answer(0));
    let with_rows = |rows: String| {
        Run::new(&server.url, dataset(json!({"path": "rows.csv"}))).with_file("rows.csv", rows).finish(inferslo())
    };
    with_rows(format!("{PROMPTS}third,many\n")).refused(2, "rows.csv: line 4: output_tokens is \"many\", not a number");
    with_rows("prompt,output_tokens\na,0\n".into()).refused(2, "no row is left to send: 1 as noReply of 1");
    run(&server.url, dataset(json!({"path": "missing.csv"}))).refused(2, "missing.csv: No such file");
    run(&server.url, dataset(json!({"configMap": {"name": "a", "key": "b"}})))
        .refused(2, "dataset.file is in a cluster; give --data");
    let not_found = run(&server.url, dataset(json!({"url": format!("{}/rows?sig=secret", server.url)})));
    not_found.refused(3, "/rows: the server answered 404");
    assert!(server.bodies().is_empty() && !not_found.finished.stderr.contains("secret"));
}

fn sessions(target: Value, stage: Value) -> Run {
    let shared = json!({"groups": 1, "prefixTokens": {"mean": 4}, "questionTokens": {"mean": 3}, "outputTokens": {"mean": 2}, "turns": 3});
    Run::new("", json!({"target": target, "workload": {"sharedPrefix": shared}, "load": {"stages": [stage]}, "tokenizer": beside_manifest()}))
        .with_file("tokenizer.json", TOKENIZER)
}

#[test]
fn each_turn_carries_the_real_earlier_replies_and_a_failure_ends_its_session() {
    let server = Server::start(|request| {
        if request.head.contains("/tokenize") || request.number == 5 {
            return request.status(503, "");
        }
        request.open_stream();
        request.event(json!({"choices": [{"delta": {"reasoning": "hmm "}}]}));
        request.event(json!({"choices": [{"delta": {"content": format!("reply{}", request.number)}}]}));
        request.done();
    });
    let run = sessions(json!({"url": server.url, "protocol": "OpenAIChat"}), json!({"concurrency": 1, "requests": 6}));
    let ended = run.finish(inferslo());
    let places: Vec<_> = ended.records.iter().map(|record| json!([record["session"], record["turn"]])).collect();
    assert_eq!(json!(places), json!([[0, 1], [0, 2], [0, 3], [3, 1], [3, 2], [5, 1]]));

    let bodies = server.bodies();
    let [second, third] = [2, 3].map(|number| bodies[number]["messages"].as_array().unwrap());
    let reply = |text| json!({"role": "assistant", "content": text});
    assert_eq!((&third[..3], &third[0]), (&second[..], &bodies[1]["messages"][0]));
    assert_eq!((third.len(), &third[1], &third[3]), (5, &reply("reply1"), &reply("reply2")));
    assert_ne!(third[2], third[4]);
}

#[test]
fn without_roles_a_turn_extends_the_last_prompt_and_is_counted_by_the_tokenizer() {
    let server = Server::start(|request| {
        request.open_stream();
        request.text(" one two");
        request.done();
    });
    let ended = sessions(json!({"url": server.url}), json!({"concurrency": 1, "requests": 3})).finish(inferslo());
    assert!(server.prompts().windows(2).all(|pair| pair[1].starts_with(&format!("{} one two ", pair[0]))));
    assert_eq!(ended.records.iter().map(|record| &record["inputTokens"]).collect::<Vec<_>>(), [7, 12, 17]);
}

#[test]
fn a_rate_opens_new_sessions_rather_than_wait_for_replies() {
    let server = Server::start(|request| {
        request.wait_for_peak(10);
        request.answer(0);
    });
    let ended = sessions(json!({"url": server.url}), json!({"rate": 100, "requests": 10})).finish(inferslo());
    assert!(ended.records.len() == 10 && ended.records.iter().all(|record| record["turn"] == 1));
}
