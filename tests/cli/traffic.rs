//! Newer APIs, any path, images, logs and the shapes of a load.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    common::{inferslo, with},
    runner::{Ended, Listening, Run, run},
    server::{Server, sleep_ms},
};

fn from_file(url: &str, kind: &str, file: &str, changes: Value) -> Ended {
    let workload = json!({kind: {"file": {"path": "rows"}}});
    let spec = with(json!({"target": {"url": url, "protocol": "OpenAIChat"}, "workload": workload}), &changes);
    Run::new(url, spec).with_file("rows", file).finish(inferslo())
}

fn answering() -> Server {
    Server::start(|request| request.answer(0))
}

#[test]
fn the_simulator_counts_alike_in_every_api_streamed_or_not() {
    let simulator = Listening::start(inferslo().args(["sim", "--step-us", "1500"]));
    let shared = json!({"groups": 1, "turns": 2, "prefixTokens": {"mean": 64}, "questionTokens": {"mean": 4}, "outputTokens": {"mean": 3}});
    let workload = json!({"sharedPrefix": shared, "images": {"count": 2, "width": 56, "height": 30}});
    for protocol in ["OpenAIChat", "OpenAIResponses", "AnthropicMessages"] {
        for (stream, extra) in [(true, json!({})), (false, json!({})), (true, json!({"tool_choice": {"name": "f"}}))] {
            let target = json!({"url": simulator.url, "protocol": protocol, "stream": stream, "extraBody": extra});
            let load = json!({"stages": [{"concurrency": 1, "requests": 4}]});
            let ended =
                run("", json!({"target": target, "workload": workload, "load": load})).with_outcome("Measured", 0);
            // An image is 4 tokens, and a call is no part of a session's history.
            let (first, reply) = (64 + 4 + 8, if extra == json!({}) { 3 } else { 0 });
            let tokens = &ended.report["summary"]["tokens"];
            let expected = json!([2 * (2 * first + reply + 4 + 8), 3 * 64, 12, null]);
            assert_eq!(
                json!([tokens["input"], tokens["cached"], tokens["output"], tokens["askedInput"]]),
                expected,
                "{target}"
            );
            assert_eq!(ended.report["summary"]["ttftMs"].is_object(), stream);
            assert_eq!(
                [
                    ended.figure("/conversations/finished"),
                    ended.figure("/turns/1/sent"),
                    ended.figure("/samples/taken")
                ],
                [2.0, 2.0, 0.0]
            );
            assert_eq!(ended.report["about"]["simulated"], true);
        }
    }
}

#[test]
fn embeddings_are_judged_end_to_end_and_each_input_must_get_one() {
    let spec = |url: &str| {
        json!({
            "target": {"url": url, "protocol": "OpenAIEmbeddings"}, "slo": {"e2e": "1m", "minRequests": 1},
            "workload": {"random": {"inputTokens": {"mean": 10}}, "batch": 4}, "load": {"stages": [{"rate": 50, "requests": 5}]},
        })
    };
    let ended =
        Run::new("", spec("http://127.0.0.1:1")).with_flags("--sim").finish(inferslo()).with_outcome("SloMet", 0);
    let summary = &ended.report["summary"];
    assert_eq!(
        json!([summary["tokens"]["input"], summary["tokens"]["output"], summary["ttftMs"]]),
        json!([200, 0, null])
    );
    assert_eq!(ended.report["about"]["simulated"], true);

    let server =
        Server::start(|request| request.status(200, r#"{"data": [{"embedding": [0.5]}, {"embedding": "AA"}]}"#));
    let ended = run("", spec(&server.url)).with_outcome("SloMissed", 1);
    assert!(ended.message().contains("2 embeddings for 4 inputs"), "{}", ended.message());
    let inputs = server.bodies().into_iter().flat_map(|body| body["input"].as_array().unwrap().clone());
    assert_eq!(HashSet::<Value>::from_iter(inputs).len(), 20);
}

#[test]
fn requests_go_to_the_whole_path_and_a_refusal_says_which_field_to_set() {
    let path = "/openai/v1/chat/completions?api-version=preview";
    let server = Server::with_pages(
        &[("/openai/v1/models?api-version=preview", r#"{"data": [{"id": "beside"}]}"#)],
        move |request| match (request.head.starts_with(&format!("POST {path} ")), request.body["max_tokens"].is_null())
        {
            (false, _) => request.status(404, r#"{"error": {"message": "Resource not found"}}"#),
            (_, true) => request.status(400, r#"{"error": {"message": "Unknown parameter: max_completion_tokens"}}"#),
            _ => request.answer(0),
        },
    );
    let mut target = json!({"url": format!("{}/base/v1", server.url), "protocol": "OpenAIChat"});
    for (field, value) in [("path", path), ("maxTokensField", "max_tokens")] {
        let ended = run("", json!({"target": target, "models": [{"name": "m"}]})).with_outcome("SloMissed", 1);
        assert!(ended.message().contains(&format!("target.{field}")), "{}", ended.message());
        target[field] = value.into();
    }
    assert_eq!(run("", json!({"target": target})).with_outcome("Measured", 0).records[0]["model"], "beside");
    run(&format!("{}/v1?api-version=preview", server.url), json!({})).refused(2, "spec.target.path");
}

#[test]
fn every_row_with_turns_is_a_conversation_that_carries_the_servers_replies() {
    let server = answering();
    let file: String =
        (0..3).map(|row| json!({"turns": [format!("first{row}"), format!("second{row}")]}).to_string()).collect();
    let ended =
        from_file(&server.url, "dataset", &file, json!({"load": {"stages": [{"concurrency": 1, "requests": 6}]}}));
    let last_words = |body: &Value| {
        let said = body["messages"].as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap());
        Vec::from_iter(said.map(|text| text.split_whitespace().last().unwrap())).join(" ")
    };
    let expected = (0..3).flat_map(|row| [format!("first{row}"), format!("first{row} two second{row}")]);
    assert_eq!(HashSet::<String>::from_iter(server.bodies().iter().map(last_words)), expected.collect());
    assert_eq!([ended.figure("/conversations/finished"), ended.figure("/conversations/unfinished")], [3.0, 0.0]);
}

#[test]
fn a_logs_rows_keep_their_time_tools_length_and_model_unless_the_spec_has_models() {
    let tools = json!([{"type": "function", "function": {"name": "f"}}]);
    let row = |(millis, model): (u64, &str)| {
        let request = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}], "tools": tools, "max_tokens": 1024});
        json!({"timestamp": 1_769_851_800_000 + millis, "request": request, "usage": {"completion_tokens": 2}})
            .to_string()
    };
    let log = [(0, "b"), (250, "a"), (500, "b")].map(row).join("\n");
    let published = r#"{"timestamp": 0, "input_length": 9, "output_length": 2, "model": "b"}"#;
    for (file, models, expected) in
        [(&*log, json!([]), "b a b"), (&log, json!([{"name": "c"}]), "c c c"), (published, json!([]), "first")]
    {
        let (server, slo) = (answering(), json!({"e2e": "1m", "minRequests": 1}));
        let mut ended = from_file(&server.url, "trace", file, json!({"models": models, "load": {}, "slo": slo}))
            .with_outcome("SloMet", 0);
        ended.records.sort_by_key(|record| record["position"].as_u64());
        assert_eq!(Vec::from_iter(ended.records.iter().map(|it| it["model"].as_str().unwrap())).join(" "), expected);
        assert!(
            (0..)
                .zip(&ended.records)
                .all(|(place, it)| it["dueMs"].as_f64().unwrap().round() == 250.0 * f64::from(place))
        );
        for body in server.bodies() {
            assert!(expected.contains(body["model"].as_str().unwrap()) && body["max_completion_tokens"] == 2);
            assert_eq!(body["tools"] == tools, file == log);
        }
    }
}

#[test]
fn callers_that_hang_up_close_their_connection_and_are_neither_failed_nor_good() {
    for (after, stays_open) in [(Value::Null, true), (json!("20ms"), true), (json!("1m"), false)] {
        let (closed, were_closed) = std::sync::mpsc::channel();
        let server = Server::start(move |request| {
            request.open_stream();
            let is_open = (0..8).all(|_| {
                sleep_ms(50);
                request.write("data: {\"choices\": [{\"text\": \" a\"}]}\n\n")
            });
            closed.send(!is_open).unwrap();
            request.done();
        });
        let load = json!({"hangUp": {"percent": 25, "after": after}, "stages": [{"concurrency": 10, "requests": 20}]});
        let slo = json!({"e2e": "1m", "minRequests": 1, "attainmentPercent": 100});
        let ended = run(&server.url, json!({"load": load, "slo": slo})).with_outcome("SloMet", 0);
        let expected = json!({"sent": 15, "succeeded": 15, "failed": 0, "good": 15, "hungUp": 5});
        assert_eq!(ended.report["summary"]["requests"], expected);
        assert_eq!(ended.records.iter().filter(|it| it["hungUpAfterMs"].is_number() && it["good"] == false).count(), 5);
        let closed = were_closed.iter().take(server.bodies().len()).filter(|closed| *closed).count();
        assert_eq!(
            (closed > 0, ended.report["warnings"].to_string().contains("had ended by then")),
            (stays_open, !stays_open)
        );
    }
}

#[test]
fn a_ramp_is_reported_as_one_and_is_no_baseline_for_a_steady_rate() {
    let (server, stage) = (answering(), json!({"rate": 10, "duration": "1s"}));
    let [steady, ramp] = [stage.clone(), with(stage, &json!({"rampTo": 90}))]
        .map(|stage| run(&server.url, json!({"load": {"arrival": "Constant", "stages": [stage]}})));
    assert_eq!([steady.figure("/summary/requests/sent"), ramp.figure("/summary/requests/sent")], [10.0, 50.0]);
    assert!(ramp.finished.stdout.contains("stage 1 from 10 to 90/s") && ramp.report["basis"] != steady.report["basis"]);
}
