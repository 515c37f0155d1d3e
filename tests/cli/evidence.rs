//! A pass needs evidence: streams that hide their timing, replies that were cut off, and servers that hang.

use serde_json::{Value, json};

use crate::{
    runner::{Ended, run},
    server::{Exchange, Server, sleep_ms},
};

/// Four requests for 16 tokens.
fn judged(script: impl Fn(&mut Exchange) + Send + Sync + 'static, ignore_eos: bool, mut slo: Value) -> (Ended, Server) {
    let server = Server::start(script);
    slo["minRequests"] = 4.into();
    let changes = json!({
        "target": {"url": server.url, "ignoreEos": ignore_eos},
        "workload": {"random": {"inputTokens": {"mean": 8}, "outputTokens": {"mean": 16}}},
        "load": {"stages": [{"concurrency": 4, "requests": 4}]},
        "slo": slo,
    });
    (run(&server.url, changes), server)
}

fn close(request: &mut Exchange, tokens: u32) {
    let usage = json!({"prompt_tokens": 8, "completion_tokens": tokens});
    request.event(json!({"choices": [{"text": "", "finish_reason": "stop"}], "usage": usage}));
    request.done();
}

#[test]
fn a_reply_that_arrives_all_at_once_has_no_tpot_and_passes_only_a_limit_that_its_whole_time_meets() {
    let buffered = |request: &mut Exchange| {
        request.open_stream();
        sleep_ms(960);
        request.write(&"data: {\"choices\": [{\"text\": \" word\"}]}\n\n".repeat(16));
        close(request, 16);
    };
    let ended = judged(buffered, true, json!({"tpot": "20ms"})).0.with_outcome("Inconclusive", 3);
    assert!(ended.message().contains("tpot limit, since their tokens arrived all at once"), "{}", ended.message());
    let summary = &ended.report["summary"];
    assert_eq!(json!([summary["tpotMs"], summary["itlMs"], summary["unseen"]]), json!([null, null, {"allAtOnce": 4}]));
    let proven = judged(buffered, true, json!({"tpot": "10s"})).0.with_outcome("SloMet", 0);
    assert!(proven.finished.stdout.contains("4 of 4 replies give no TPOT"));
    judged(buffered, true, json!({"ttft": "100ms", "tpot": "20ms"})).0.with_outcome("SloMissed", 1);
}

#[test]
fn replies_that_were_cut_off_are_no_pass_unless_the_server_may_end_them() {
    let cut_off = |request: &mut Exchange| {
        request.open_stream();
        (0..3).for_each(|_| request.text(" word"));
        close(request, 3);
    };
    let ended = judged(cut_off, true, json!({"e2e": "1m"})).0.with_outcome("Inconclusive", 3);
    assert!(ended.message().contains("ignoreEos: false") && ended.figure("/summary/requests/short") == 4.0);
    let (ended, server) = judged(cut_off, false, json!({"e2e": "1m"}));
    ended.with_outcome("SloMet", 0);
    let fields: Vec<_> = server.bodies()[0].as_object().unwrap().keys().cloned().collect();
    assert_eq!(fields, ["max_tokens", "model", "prompt", "stream", "stream_options"]);
}

#[test]
fn a_server_that_hangs_for_most_of_a_stage_does_not_pass_and_keeps_no_goodput() {
    let server = Server::start(|request| if request.number < 120 { request.answer(0) } else { sleep_ms(60_000) });
    let load = json!({"requestTimeout": "6s", "stages": [{"concurrency": 4, "duration": "6s"}]});
    let ended = run(&server.url, json!({"load": load, "slo": {"ttft": "1m"}})).with_outcome("Inconclusive", 3);
    assert!(ended.message().contains("4 requests hung"), "{}", ended.message());
    assert_eq!(ended.figure("/summary/goodput/requestsPerSecond"), 20.0);
}

#[test]
fn a_hang_in_too_few_slots_to_void_the_verdict_is_still_named() {
    let server = Server::start(|request| if request.number == 0 { sleep_ms(60_000) } else { request.answer(10) });
    let load = json!({"requestTimeout": "6s", "stages": [{"concurrency": 4, "duration": "6s"}]});
    let ended = run(&server.url, json!({"load": load, "slo": {"ttft": "1m"}})).with_outcome("SloMet", 0);
    assert!(ended.report["warnings"].to_string().contains("1 request hung"), "{}", ended.report["warnings"]);
}
