//! Runs against `inferslo sim`, which has gauges and so gives samples.

use std::process::Command;

use serde_json::json;

use crate::{
    common::{cold_and_warm_ttft, finish, inferslo},
    runner::{Listening, run},
    server::Server,
};

fn simulator(flags: &[&str]) -> Listening {
    Listening::start(inferslo().arg("sim").args(flags))
}

#[test]
fn a_runs_samples_train_a_model_that_knows_the_prefix_cache() {
    let simulator = simulator(&[]);
    let lengths = json!({"groups": 20, "prefixTokens": {"mean": 1850}, "questionTokens": {"mean": 150}, "outputTokens": {"mean": 3}});
    let changes =
        json!({"workload": {"sharedPrefix": lengths}, "load": {"stages": [{"concurrency": 1, "requests": 80}]}});
    let ended = run(&simulator.url, changes).with_outcome("Measured", 0);
    assert_eq!(ended.report["samples"], json!({"taken": 80, "dropped": 0}));
    // Each group's first request is cold, and the cache holds whole blocks of 16.
    assert_eq!(ended.figure("/summary/tokens/cached"), 60.0 * 1840.0);

    let model = ended.run.path("model.json.gz");
    let card = finish(inferslo().arg("train").arg(ended.run.path("out/samples.jsonl")).arg("--output").arg(&model), "")
        .succeeded();
    assert!(card.contains("samples: 80") && card.contains("mapePercent"), "{card}");
    let [cold, warm] = cold_and_warm_ttft(&model);
    assert!(warm < cold, "{warm} {cold}");
}

#[test]
fn the_live_check_finds_the_totals_equal_to_the_counters() {
    let simulator = simulator(&[]);
    let mut check = Command::new("e2e/check-live");
    let lines = finish(check.arg(&simulator.url).env("INFERSLO", inferslo().get_program()), "").succeeded();
    assert_eq!(lines.matches(": equal").count(), 12, "{lines}");
}

#[test]
fn the_live_check_fails_if_the_counters_disagree() {
    let pages = [("/metrics", "vllm:prompt_tokens_total 5"), ("/v1/models", r#"{"data": [{"id": "m"}]}"#)];
    let server = Server::with_pages(&pages, |request| request.answer(0));
    let finished =
        finish(Command::new("e2e/check-live").arg(&server.url).env("INFERSLO", inferslo().get_program()), "");
    assert_eq!((finished.code, finished.stdout.matches("DIFFERENT").count()), (Some(1), 12), "{}", finished.stdout);
}

#[test]
fn the_simulator_refuses_what_vllm_would() {
    let simulator = simulator(&["--model", "served", "--kv-cache-tokens", "64"]);
    let too_long = json!({"random": {"inputTokens": {"mean": 60}, "outputTokens": {"mean": 5}}});
    for (changes, status) in [(json!({"models": [{"name": "other"}]}), "404"), (json!({"workload": too_long}), "400")] {
        let ended = run(&simulator.url, changes).with_outcome("SloMissed", 1);
        assert!(ended.report["failureExamples"]["http4xx"][0].as_str().unwrap().starts_with(status));
    }
}

#[test]
fn a_run_that_gives_no_samples_says_why() {
    let busy = "vllm:num_requests_running 7\nvllm:num_requests_waiting 0\nvllm:kv_cache_usage_perc 0.1\n";
    for (page, reason) in [(busy, "not ours"), ("", "did not give")] {
        let server = Server::with_pages(&[("/metrics", page)], |request| request.answer(0));
        let samples = run(&server.url, json!({"models": [{"name": "m"}]})).report["samples"].clone();
        assert!(
            samples["taken"] == 0 && samples["dropped"] == 1 && samples["reason"].as_str().unwrap().contains(reason),
            "{samples}"
        );
    }
}

#[test]
fn a_pinned_seed_repeats_the_prompts_and_the_report_shows_them_cached() {
    let simulator = simulator(&[]);
    let workload = json!({"seed": 7, "random": {"inputTokens": {"mean": 160}, "outputTokens": {"mean": 2}}});
    let changes = json!({"workload": workload, "load": {"workers": 2, "stages": [{"concurrency": 4, "requests": 12}]}});
    let cached = [(); 2].map(|()| run(&simulator.url, changes.clone()).figure("/summary/tokens/cachedPercent"));
    // The last of a prompt's ten blocks is always computed.
    assert_eq!(cached, [0.0, 90.0]);
}
