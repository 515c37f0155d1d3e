use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    base::Seed,
    measure::Step,
    testing::spec,
    workload::{Constraints, ContextLimit, Message, Words, Workload, WorkloadFile},
};

fn workload(file: &str, mut trace: Value) -> Result<Arc<Workload>, String> {
    trace["file"] = json!({"path": "unused"});
    let spec = spec(
        json!({"target": {"url": "http://a", "protocol": "OpenAIChat"}, "workload": {"trace": trace}, "load": {}}),
    );
    let (words, protocol, context) =
        (Words::common(), spec.target.protocol, ContextLimit { total: Some(1000), input: None });
    let constraints =
        Constraints { seed: Seed(1), words, tokenizer: None, shares: vec![1.0], protocol, context, most_requests: 0 };
    let file = WorkloadFile::read(file.as_bytes(), &spec);
    file.and_then(|file| Workload::new(&spec.workload, Some(file), constraints))
        .map(Arc::new)
        .map_err(|it| format!("{it:#}"))
}

/// Each request's position, time in seconds, turn and endpoint, on a server that takes so many seconds for any.
fn play(workload: &Workload, shard: WorkerShard, seconds: u64) -> Vec<(u64, f64, SessionTurn, usize)> {
    let load = StageLoad::of(&Default::default(), Step::Stage(0), Seed(1), workload.arrival_times()).unwrap();
    let (mut agenda, mut sent) = (Agenda::of(&load, shard, 1.0).unwrap(), Vec::new());
    while let Some((position, ScheduledSend { due, endpoint })) = agenda.take(Duration::MAX) {
        sent.push((position, (due.as_secs_f64() * 10.0).round() / 10.0, agenda.turn(position), endpoint));
        agenda.end(position, due + Duration::from_secs(seconds));
    }
    sent.sort_by_key(|(position, ..)| *position);
    sent
}

fn times(file: &str, trace: Value, seconds: u64) -> Vec<f64> {
    play(&workload(file, trace).unwrap(), WorkerShard::ALONE, seconds).iter().map(|it| it.1).collect()
}

fn weka(requests: Value) -> String {
    json!({"id": "a", "block_size": 64, "hash_id_scope": "local", "requests": requests}).to_string()
}

fn turn(t: f64, think_time: f64) -> Value {
    json!({"t": t, "type": "n", "in": 130, "out": 2, "hash_ids": [1, 2], "api_time": 2, "think_time": think_time})
}

#[test]
fn a_turn_waits_for_the_reply_and_then_for_its_pause_in_every_format() {
    let mooncake = r#"{"session_id": 7, "timestamp": 0, "input_length": 9, "output_length": 2}
                      {"session_id": 7.0, "delay": 4000, "input_length": 19, "output_length": 2}
                      {"session_id": "7", "delay": 8000, "messages": [{"role": "user", "content": "a"}], "output_length": 2}"#;
    let attributes = json!({"gen_ai.input.messages": json!([{"role": "user", "parts": [{"type": "text", "content": "a"}]}]).to_string()});
    let span = |start: u64| {
        let [start, end] = [start, start + 2].map(|second| format!("2026-01-31T09:30:{second:02}"));
        json!({"trace_id": "t", "span_id": start, "parent_span_id": "gone", "start_time": start, "end_time": end, "attributes": attributes})
    };
    let of_otlp = |start: u64| {
        let [start, end] = [start, start + 2].map(|second| format!("17698518{second:02}000000000"));
        let tokens = |key| json!({"key": format!("gen_ai.usage.{key}_tokens"), "value": {"intValue": "5"}});
        json!({"traceId": "t", "startTimeUnixNano": start, "endTimeUnixNano": end, "attributes": [tokens("input"), tokens("output")]})
    };
    let agent = json!({"attributes": {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 15}});
    for file in [
        weka(json!([turn(0.0, 0.0), turn(6.0, 4.0), turn(16.0, 8.0)])),
        weka(json!([turn(0.0, 0.0), turn(6.0, 4.0), turn(16.0, 8.0)])).replace("think_time", "other"),
        mooncake.into(),
        json!({"spans": [span(16), agent, span(0), span(6)]}).to_string(),
        [0, 6, 16].map(|start| span(start).to_string()).join("\n"),
        json!({"resourceSpans": [{"scopeSpans": [{"spans": ([0, 6, 16].map(of_otlp))}]}]}).to_string(),
    ] {
        assert_eq!(times(&file, json!({}), 10), [0.0, 14.0, 32.0], "{file}");
        assert_eq!(times(&file, json!({"speed": 4}), 1), [0.0, 2.0, 5.0], "{file}");
        assert_eq!(times(&file, json!({"maxPause": "5s"}), 0), [0.0, 4.0, 9.0], "{file}");
    }
}

#[test]
fn where_no_pause_is_recorded_a_turn_keeps_its_time_unless_the_reply_is_later() {
    let chat = |id: i32, parent: i32, time: f64| json!({"chat_id": id, "parent_chat_id": parent, "timestamp": time, "input_length": 16, "output_length": 2, "hash_ids": [id]});
    let file = json!([chat(3, 1, 20.0), chat(1, 0, 3.5), chat(0, -1, 0.0), chat(2, -1, 1.0)]).to_string();
    assert_eq!(times(&file, json!({}), 1), [0.0, 1.0, 3.5, 20.0]);
    assert_eq!(times(&file, json!({}), 12), [0.0, 1.0, 12.0, 24.0]);

    let log = "timestamp,session_id,prompt_tokens,completion_tokens\n1769851800,a,9,2\n1769851803,a,19,2";
    assert_eq!(times(log, json!({}), 10), [0.0, 3.0]);
    assert_eq!(times(log, json!({"columns": {"session": "session_id"}}), 10), [0.0, 10.0]);
}

#[test]
fn a_subagent_runs_beside_its_parent_who_waits_only_if_it_once_did() {
    let file = |zero: f64, duration_ms: u32| {
        let subagent = json!({"t": 3, "type": "subagent", "duration_ms": duration_ms, "requests": [turn(zero, 0.0), turn(zero + 3.0, 1.0)]});
        weka(json!([turn(0.0, 0.0), subagent, turn(9.0, 7.0)]))
    };
    for zero in [0.0, 3.0] {
        assert_eq!(times(&file(zero, 5000), json!({}), 10), [0.0, 11.0, 22.0, 32.0]);
        assert_eq!(times(&file(zero, 50_000), json!({}), 10), [0.0, 11.0, 22.0, 17.0]);
    }
    let sent = play(&workload(&file(0.0, 5000), json!({})).unwrap(), WorkerShard::ALONE, 1);
    let turns = Vec::from_iter(sent.iter().map(|(.., it, _)| (it.session, it.subagent, it.turn)));
    assert_eq!(turns, [(0, None, 1), (0, Some(1), 1), (0, Some(1), 2), (0, None, 2)]);
}

#[test]
fn calls_that_overlapped_run_side_by_side_and_the_next_waits_for_them_all() {
    let span = |[start, end]: [u64; 2]| {
        let attributes = json!({"gen_ai.usage.input_tokens": 5, "gen_ai.usage.output_tokens": 2});
        json!({"start_time": 1_769_851_800 + start, "end_time": 1_769_851_800 + end, "attributes": attributes})
    };
    let file = json!({"spans": ([[0, 2], [3, 9], [5, 7], [10, 11]].map(span))}).to_string();
    assert_eq!(times(&file, json!({}), 10), [0.0, 11.0, 13.0, 24.0]);
}

#[test]
fn a_turn_that_is_left_out_passes_its_pause_on_and_a_window_opens_in_mid_conversation() {
    let mut turns = [turn(0.0, 0.0), turn(6.0, 4.0), turn(16.0, 8.0), turn(19.0, 1.0)];
    assert_eq!(times(&weka(json!(turns)), json!({"window": {"start": "10s"}}), 10), [6.0, 17.0]);
    turns[1]["in"] = 5000.into();
    assert_eq!(times(&weka(json!(turns)), json!({}), 10), [0.0, 22.0, 33.0]);
}

#[test]
fn a_prompt_builds_on_its_own_conversation_and_on_no_other() {
    let shared = |file: &str, positions: [u64; 2]| {
        let mut contents = workload(file, json!({})).unwrap().stream(Seed(1), 0);
        let [one, other] = positions.map(|position| Message::joined(&contents.at(position).unwrap().messages));
        one.split_whitespace().zip(other.split_whitespace()).take_while(|(one, other)| one == other).count()
    };
    let two = weka(json!([turn(0.0, 0.0), turn(6.0, 4.0)])).repeat(2);
    assert_eq!(
        [shared(&two, [0, 2]), shared(&two, [0, 1]), shared(&two.replace("local", "global"), [0, 1])],
        [128, 0, 128]
    );

    let unhashed = [9, 19, 30, 12].map(|input| json!({"session_id": 1, "input_length": input, "output_length": 2}));
    let file = json!(unhashed).to_string();
    assert_eq!([[0, 1], [1, 2], [2, 3]].map(|positions| shared(&file, positions)), [9, 19, 0]);
    assert!(workload(&file, json!({})).unwrap().rows().unwrap().warnings().any(|it| it.contains("whole prompt")));
}

#[test]
fn a_turn_whose_parent_is_missing_is_refused_at_its_line() {
    let row = |more: &str| format!("{{\"input_length\": 9, \"output_length\": 2, {more}}}\n");
    let nested = (0..9).fold(turn(0.0, 0.0), |inner, _| json!({"t": 0, "type": "subagent", "requests": [inner]}));
    for (file, cause) in [
        (
            row(r#""timestamp": 0, "chat_id": 1"#) + &row(r#""timestamp": 1, "chat_id": 2, "parent_chat_id": 5"#),
            "line 2: its parent_chat_id is 5",
        ),
        (
            row(r#""timestamp": 0, "chat_id": 1, "parent_chat_id": 2"#)
                + &row(r#""timestamp": 1, "chat_id": 2, "parent_chat_id": 1"#),
            "leads back",
        ),
        (
            row(r#""timestamp": 0, "session_id": 1"#) + &row(r#""delay": 5, "session_id": 2"#),
            "line 2: it has no timestamp, and its session",
        ),
        (row(r#""timestamp": 0"#) + &row(r#""delay": 5"#), "line 2: it has a delay, but no session_id"),
        (weka(json!([turn(0.0, 0.0), {"t": 1, "in": 5}])), "line 1: requests[1]: out is missing"),
        (weka(json!([nested])), "nested over 8 deep"),
    ] {
        let refusal = workload(&file, json!({})).err().unwrap_or_default();
        assert!(refusal.contains(cause), "{file}: {refusal}");
    }
}

proptest! {
    #[test]
    fn workers_send_each_request_once_and_keep_a_conversation_together_within_the_concurrency(
        lengths in prop::collection::vec(1..4usize, 1..12),
        workers in 1..4usize,
        endpoints in prop::sample::select(&[1, 3, 5][..]),
        concurrency in prop::option::of(1..7usize),
        most in 1..15usize,
    ) {
        let file: String = lengths.iter().map(|turns| weka(json!(vec![turn(0.0, 0.0); *turns]))).collect();
        let workload = workload(&file, json!({"concurrency": concurrency, "conversations": most})).unwrap();
        let of_worker = |worker| {
            play(&workload, WorkerShard { worker, workers, endpoints }, 1).into_iter().map(move |sent| (sent, worker))
        };
        let sent = Vec::from_iter((0..workers).flat_map(of_worker));
        let mut positions = Vec::from_iter(sent.iter().map(|((position, ..), _)| *position as usize));
        positions.sort();
        prop_assert_eq!(positions, Vec::from_iter(0..lengths.iter().take(most).sum()));
        for ((_, time, turn, endpoint), worker) in &sent {
            let mut fellows = sent.iter().filter(|((.., other, _), _)| other.session == turn.session);
            prop_assert!(fellows.all(|((.., at), by)| (at, by) == (endpoint, worker)));
            let at_once = sent.iter().filter(|((_, other, ..), _)| other == time).count();
            prop_assert!(at_once <= concurrency.unwrap_or(usize::MAX));
        }
    }
}
