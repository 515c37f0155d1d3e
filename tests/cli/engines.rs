//! Servers that differ from vLLM, scripted as the real ones behave.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    common::{Finished, finish, inferslo},
    runner::{Ended, Run, run},
    server::{Server, sleep_ms},
};

const LLAMA_METRICS: &str = include_str!("../fixtures/llama.cpp/metrics.txt");
const LLAMA_MODELS: &str = include_str!("../fixtures/llama.cpp/models.json");
const TEMPLATE_TOKENS: usize = 9;

/// It has no metrics, reads only the field `limit`, and cuts prompts to `context`. Its model would write nine tokens.
fn like_ollama(pages: &[(&str, &str)], limit: &'static str, context: usize) -> Server {
    let pages = [pages, &[("/v1/models", r#"{"data": [{"id": "m"}]}"#)]].concat();
    Server::with_pages(&pages, move |request| {
        let prompt = request.body["prompt"].as_str().or(request.body["messages"][0]["content"].as_str()).unwrap();
        let input = (prompt.split_whitespace().count() + TEMPLATE_TOKENS).min(context);
        let output = request.body[limit].as_u64().unwrap_or(9).min(9);
        let usage = json!({"prompt_tokens": input, "completion_tokens": output});
        let end = json!({"choices": [{"text": "", "finish_reason": "stop"}], "usage": usage});
        if request.body["stream"] != true {
            return request.status(200, &end.to_string());
        }
        request.open_stream();
        for _ in 0..output {
            sleep_ms(2);
            request.text(" word");
        }
        request.event(end);
        request.done();
    })
}

fn warnings(ended: &Ended) -> String {
    ended.report["warnings"].to_string()
}

fn lengths(input: u32, output: u32) -> Value {
    json!({"random": {"inputTokens": {"mean": input}, "outputTokens": {"mean": output}}})
}

fn check_live(server: &Server) -> Finished {
    finish(Command::new("e2e/check-live").arg(&server.url).env("INFERSLO", inferslo().get_program()), "")
}

#[test]
fn replies_that_overrun_point_to_the_field_that_stops_them() {
    let server = like_ollama(&[], "max_tokens", 512);
    let mut target = json!({"url": server.url, "protocol": "OpenAIChat"});
    let overran = run(&server.url, json!({"target": target, "workload": lengths(400, 4)}));
    assert!(warnings(&overran).contains("set target.maxTokensField: max_tokens"), "{}", warnings(&overran));

    target["maxTokensField"] = "max_tokens".into();
    let held = run(&server.url, json!({"target": target, "workload": lengths(400, 4)}));
    assert_eq!((held.figure("/summary/tokens/output"), warnings(&held).contains("maxTokensField")), (4.0, false));
    let limits = |body: &Value| [body.get("max_completion_tokens").is_some(), body.get("max_tokens").is_some()];
    assert_eq!(Vec::from_iter(server.bodies().iter().map(limits)), [[true, false], [false, true]]);
}

#[test]
fn a_prompt_cut_to_the_context_and_an_ignored_ignore_eos_are_named() {
    let server = like_ollama(&[], "max_tokens", 512);
    let warnings = warnings(&run(&server.url, json!({"workload": lengths(1500, 40)})));
    assert!(warnings.contains("cut 1 of 1 prompts to 512 tokens") && !warnings.contains("tokenizer"), "{warnings}");
    assert!(warnings.contains("if this server ignores ignore_eos"), "{warnings}");
}

#[test]
fn the_live_check_holds_a_server_with_no_counters_to_the_lengths_asked_for() {
    let lines = check_live(&like_ollama(&[], "max_tokens", 512)).succeeded();
    assert_eq!(lines.matches(": equal").count(), 8, "{lines}");
    let Finished { code, stdout, .. } = check_live(&like_ollama(&[], "num_predict", 30));
    assert_eq!((code, stdout.matches("DIFFERENT").count()), (Some(1), 8), "{stdout}");
}

#[test]
fn the_live_check_fails_if_llama_cpps_counters_stand_still() {
    let Finished { code, stdout, .. } = check_live(&like_ollama(&[("/metrics", LLAMA_METRICS)], "max_tokens", 512));
    assert_eq!((code, stdout.matches("server 0: DIFFERENT").count()), (Some(1), 8), "{stdout}");
}

#[test]
fn llama_cpps_queue_is_guarded_though_it_has_no_kv_gauge() {
    // A recorded count of tokens would not grow with the replies.
    let gauges = LLAMA_METRICS.replace("tokens_predicted_total", "other_total");
    let server = Server::with_pages(&[("/metrics", &gauges), ("/v1/models", LLAMA_MODELS)], |it| it.answer(0));
    let guarded = |most: u32, requests: u32| {
        let load = json!({"abortOn": {"waitingRequests": most}, "stages": [{"rate": 1, "requests": requests}]});
        run(&server.url, json!({"load": load}))
    };
    assert!(guarded(3, 100).with_outcome("Aborted", 3).message().contains("3 requests were waiting"));
    let report = guarded(4, 1).with_outcome("Measured", 0).report;
    assert!(report["samples"]["reason"].as_str().unwrap().contains("no gauge of its KV cache"), "{report}");
    assert!(report["stages"][0]["server"].is_null() && !report.to_string().contains("kvUsage"), "{report}");
}

#[test]
fn llama_cpps_context_is_that_of_one_slot() {
    let server = Server::with_pages(&[("/v1/models", LLAMA_MODELS)], |request| request.answer(0));
    let row = |input| json!({"timestamp": 0, "input_length": input, "output_length": 2}).to_string() + "\n";
    let workload = json!({"trace": {"file": {"path": "trace"}}});
    let run = Run::new(&server.url, json!({"workload": workload, "load": {}}));
    let ended = run.with_file("trace", row(2046) + &row(2047)).finish(inferslo()).with_outcome("Measured", 0);
    assert_eq!((server.bodies().len(), ended.figure("/summary/tokens/askedInput")), (1, 2046.0));
}
