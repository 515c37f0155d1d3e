//! What is sent to each kind of server, and what is made of its reply.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::inferslo,
    runner::{Run, run},
    server::{Server, sleep_ms},
    tokenizers::{TOKENIZER, beside_manifest},
};

/// Answers with a fixture, chunked and over time as the real servers do.
fn serving(fixture: &str) -> Server {
    let body = fs::read_to_string(format!("tests/fixtures/{fixture}")).unwrap();
    Server::start(move |request| {
        request.write("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n");
        for piece in body.split_inclusive('}') {
            request.write(&format!("{:x}\r\n{piece}\r\n", piece.len()));
            sleep_ms(100);
        }
        request.write("0\r\n\r\n");
    })
}

#[test]
fn each_protocol_is_counted_by_its_server_or_else_by_the_tokenizer() {
    for (protocol, fixture, path, input, output, counted_by) in [
        ("TGI", "native/tgi.stream", "/generate_stream", 5, 3, "usage"),
        ("TGI", "native/tgi.json", "/generate", 8, 3, "usage"),
        ("SGLang", "native/sglang.stream", "/generate", 5, 3, "usage"),
        ("SGLang", "native/sglang.json", "/generate", 5, 3, "usage"),
        ("Triton", "native/triton-no-counts.stream", "/v2/models/ensemble/generate_stream", 8, 2, "tokenizer"),
        ("Triton", "native/triton.json", "/v2/models/ensemble/generate", 5, 3, "usage"),
        ("JetStream", "native/jetstream.stream", "/generate", 8, 2, "tokenizer"),
        ("JetStream", "native/jetstream.json", "/generate", 8, 2, "tokenizer"),
        ("JetStreamV1", "native/jetstream-v1.stream", "/v1/generate", 8, 2, "usage"),
        ("OpenAIChat", "vllm/chat-unary.json", "/v1/chat/completions", 34, 6, "usage"),
    ] {
        let (server, stream) = (serving(fixture), fixture.ends_with(".stream"));
        let target = json!({"url": server.url, "protocol": protocol, "stream": stream});
        let run = Run::new("", json!({"target": target, "tokenizer": beside_manifest()}))
            .with_file("tokenizer.json", TOKENIZER);
        let ended = run.finish(inferslo()).with_outcome("Measured", 0);
        let (record, summary) = (&ended.records[0], &ended.report["summary"]);
        let counts = json!([record["inputTokens"], record["outputTokens"], record["countedBy"]]);
        assert_eq!(
            (counts, server.heads(&format!("POST {path} ")).len()),
            (json!([input, output, counted_by]), 1),
            "{fixture}"
        );
        let measured = ["ttftMs", "tpotMs", "itlMs", "e2eMs", "ntpotMs"].map(|figure| summary[figure].is_object());
        assert_eq!(measured, [stream, stream, stream, true, true], "{fixture}");
    }
}

#[test]
fn an_unstreamed_reply_that_nothing_counts_has_no_token_figures_and_is_still_judged() {
    let target = json!({"url": serving("native/jetstream.json").url, "protocol": "JetStream", "stream": false});
    let ended = run("", json!({"target": target, "slo": {"e2e": "1m", "minRequests": 1}})).with_outcome("SloMet", 0);
    let summary = &ended.report["summary"];
    let absent = [&summary["tokens"]["output"], &summary["ntpotMs"], &summary["goodput"]["outputTokensPerSecond"]];
    assert_eq!(absent, [&Value::Null; 3]);
    assert!(ended.figure("/summary/goodput/requestsPerSecond") > 0.0);
}

#[test]
fn a_stream_with_no_end_marker_is_truncated_unless_its_body_ends() {
    let server = Server::start(|request| {
        request.write("HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nd\r\n{\"text\": \"a\"}\r\n");
    });
    let ended = run("", json!({"target": {"url": server.url, "protocol": "JetStream"}}));
    assert_eq!(ended.report["summary"]["failures"], json!({"truncated": 1}));
}

#[test]
fn each_request_tells_the_gateway_its_own_models_limits_and_objective() {
    let own_names = json!({"ttft": "X-Deadline", "unit": "s"});
    for (slo_headers, expected) in [
        (
            Value::Null,
            "x-gateway-inference-objective: batch x-llm-d-inference-objective: batch x-llm-d-slo-tpot-ms: 60000.5 \
                       x-llm-d-slo-ttft-ms: 90500 x-slo-tpot-ms: 60000.5 x-slo-ttft-ms: 90500 x-team: a",
        ),
        (
            own_names,
            "x-deadline: 90.5 x-gateway-inference-objective: batch x-llm-d-inference-objective: batch x-team: a",
        ),
    ] {
        let server = Server::start(|request| request.answer(0));
        let target = json!({
            "url": server.url, "headers": {"X-Team": "a"}, "objective": "live", "sendSloHeaders": true, "sloHeaders": slo_headers,
            "extraBody": {"temperature": 0, "ignore_eos": true, "stream_options": {"continuous_usage_stats": true}},
        });
        let models = json!([{"name": "base"}, {"name": "slow", "objective": "batch", "slo": {"ttft": "90500ms"}}]);
        let (slo, load) =
            (json!({"ttft": "1m", "tpot": "60000500us"}), json!({"stages": [{"concurrency": 1, "requests": 40}]}));
        let ended =
            run("", json!({"target": target, "models": models, "slo": slo, "load": load})).with_outcome("SloMet", 0);

        for ((head, body), record) in server.heads("POST").iter().zip(server.bodies()).zip(&ended.records) {
            let extra = head.lines().filter(|line| line.starts_with("x-")).collect::<Vec<_>>().join(" ");
            let is_slow = body["model"] == "slow";
            assert!(
                if is_slow { extra == expected } else { extra.contains("objective: live") && extra.contains(": 60") },
                "{extra}"
            );
            assert_eq!(record["limits"]["ttft"], json!({"ms": if is_slow { 90_500.0 } else { 60_000.0 }, "met": true}));
            assert_eq!(body["stream_options"], json!({"include_usage": true, "continuous_usage_stats": true}));
            assert_eq!(body["temperature"], 0);
        }
        assert_eq!(ended.records.len(), 40);
    }
}

#[test]
fn a_body_or_a_header_that_would_spoil_the_measurement_is_refused() {
    let server = Server::start(|request| request.answer(0));
    for (field, value, cause) in [
        ("extraBody", json!({"stream": false}), "spec.target.extraBody.stream: inferslo sets this field itself"),
        ("extraBody", json!({"stream_options": {"include_usage": false}}), "extraBody.stream_options.include_usage"),
        ("extraBody", json!({"max_tokens": 5}), "extraBody.max_tokens"),
        ("extraBody", json!({"n": "2"}), "several replies"),
        (
            "headers",
            json!({"Accept-Encoding": "gzip"}),
            "spec.target.headers: the header accept-encoding cannot be set",
        ),
        ("headers", json!({"x-a": "1\r\nx-b: 2"}), "line break"),
        ("headers", json!({"x a": "1"}), "not a header's name"),
    ] {
        run("", json!({"target": {"url": server.url, field: value}})).refused(2, cause);
    }
    assert!(server.heads("").is_empty());
}
