use std::{fs, path::Path};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::measure::{FailureClass::*, ReplyFacts, Timing, time_tokens};

fn recorded(name: &str) -> String {
    fs::read_to_string(Path::new("tests/fixtures/vllm").join(name)).unwrap()
}

/// Reads pieces of a stream, each arriving at its millisecond.
fn read<B: AsRef<[u8]>>(pieces: impl IntoIterator<Item = (u64, B)>) -> Result<Reply, Failure> {
    let mut reader = ReplyReader::new(protocol(api::Protocol::OpenAIChat), true, true);
    let mut at = Duration::ZERO;
    for (millis, bytes) in pieces {
        at = Duration::from_millis(millis);
        reader.feed(bytes.as_ref(), at)?;
    }
    reader.finish(at)
}

pub(super) fn timing(reply: &Reply) -> Option<Timing> {
    let facts = ReplyFacts { tokens: reply.usage.output, max_tokens: 100, end: reply.end, ..ReplyFacts::default() };
    Some(time_tokens(reply.events.as_ref()?, facts))
}

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": null}]}))
}

fn token() -> String {
    delta(json!({"content": "a"}))
}

fn usage(tokens: u32) -> String {
    format!("data: {}\n\n", json!({"choices": [], "usage": {"completion_tokens": tokens}}))
}

const CLOSER: &str = "data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"stop\"}]}\n\n";
const DONE: &str = "data: [DONE]\n\n";

#[test]
fn recorded_vllm_streams_have_as_many_token_events_as_their_usage_says() {
    for (name, input, output, cached) in [
        ("chat", 34, 6, 0),
        ("chat-one-token", 34, 1, 0),
        ("chat-past-eos", 33, 40, 0),
        ("completions", 5, 6, 0),
        ("completions-multibyte", 30, 9, 0),
        ("completions-prefix-cold", 500, 1, 0),
        ("completions-prefix-warm", 500, 1, 384),
    ] {
        let reply = read([(1, recorded(&format!("{name}.sse")))]).unwrap();
        let expected =
            protocols::Usage { input: Some(input), output: Some(output), cached: Some(cached), reasoning: None };
        assert_eq!((reply.usage, timing(&reply).unwrap().events), (expected, output), "{name}");
    }
}

#[test]
fn a_recorded_stream_without_usage_has_the_tokens_that_were_asked_for() {
    let request: Value = serde_json::from_str(&recorded("completions-no-usage.request.json")).unwrap();
    let reply = read([(1, recorded("completions-no-usage.sse"))]).unwrap();
    assert_eq!((reply.usage.output, json!(timing(&reply).unwrap().events)), (None, request["max_tokens"].clone()));
}

#[test]
fn our_requests_are_those_that_vllm_accepted() {
    for (name, api, prompt) in [
        ("completions", api::Protocol::OpenAICompletions, "The capital of France is"),
        ("chat", api::Protocol::OpenAIChat, "Name a colour."),
    ] {
        let mut accepted: Value = serde_json::from_str(&recorded(&format!("{name}.request.json"))).unwrap();
        accepted.as_object_mut().unwrap().remove("temperature");
        let messages = &[crate::workload::Message::user(prompt.into())];
        let request = protocols::Request {
            model: "smol",
            is_adapter: false,
            messages,
            options: &Default::default(),
            output_tokens: 6,
            max_tokens_field: None,
            ignore_eos: true,
            stream: true,
        };
        assert_eq!(protocol(api).body(&request), accepted);
    }
}

#[test]
fn a_recorded_error_gives_its_message() {
    assert_eq!(
        error_body::error_message(recorded("error-404-model.json").as_bytes()),
        "The model `nope` does not exist. Valid aliases: smol."
    );
}

#[test]
fn only_token_events_are_timed() {
    let opener = || delta(json!({"role": "assistant", "content": ""}));
    let tool_call = delta(json!({"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}));
    let empty = || delta(json!({"content": ""}));
    for (case, events, token_times) in [
        ("role-only opener", vec![opener(), token(), token()], vec![1, 2]),
        ("role in every event", vec![opener(), opener(), token(), usage(2)], vec![1, 2]),
        ("pings", vec![": ping\n\n".into(), "data: {}\n\n".into(), "data:\n\n".into(), token()], vec![3]),
        ("partial character", vec![empty(), token(), usage(2)], vec![0, 1]),
        ("sign of life", vec![empty(), token(), usage(1)], vec![1]),
        ("reasoning", vec![delta(json!({"role": "assistant", "reasoning_content": "a"})), token()], vec![0, 1]),
        ("tool call", vec![tool_call, token()], vec![0, 1]),
        ("closer that is no token", vec![token(), CLOSER.into(), usage(1)], vec![0]),
        ("closer that is a token", vec![token(), CLOSER.into(), usage(2)], vec![0, 1]),
        ("closer that is the only token", vec![opener(), CLOSER.into(), usage(1)], vec![1]),
        ("closer with no usage", vec![token(), CLOSER.into()], vec![0]),
        ("closer after packed tokens", vec![token(), token(), CLOSER.into(), usage(9)], vec![0, 1]),
        ("empty choice after the closer", vec![token(), CLOSER.into(), empty()], vec![0]),
    ] {
        let reply = read((0..).zip(events.into_iter().chain([DONE.into()]))).unwrap();
        let Timing { ttft, gaps, .. } = timing(&reply).unwrap();
        let mut times = vec![ttft.unwrap().as_millis() as u32];
        gaps.iter().for_each(|gap| times.push(times[times.len() - 1] + gap / 1000));
        assert_eq!(times, token_times, "{case}");
    }
}

#[test]
fn a_failure_that_looks_like_success_lands_in_its_class() {
    let error = "{\"error\": {\"message\": \"engine died\"}}";
    let token = token();
    for (body, class, mention) in [
        (format!("data: {error}\n\n{DONE}"), StreamError, "engine died"),
        (format!("{token}data: {error}\n\n{DONE}"), StreamError, "engine died"),
        (format!("{token}data: {{\"object\": \"error\", \"message\": \"full\"}}\n\n"), StreamError, "full"),
        (format!("{token}{}{DONE}", CLOSER.replace("stop", "abort")), StreamError, "abort"),
        (format!("{token}event: error\ndata: {{\"message\": \"full\"}}\n\n{DONE}"), StreamError, "full"),
        (format!("{token}error: {{\"message\": \"full\"}}\n\n{DONE}"), StreamError, "full"),
        (error.into(), StreamError, "engine died"),
        (format!("{token}data: {{broken\n\n{DONE}"), Malformed, "{broken"),
        ("<html>Sign in</html>".into(), Malformed, "Sign in"),
        (DONE.into(), Malformed, "no token"),
        (format!("data: {}", "x".repeat(5 << 20)), Malformed, "over 4 MiB"),
        (token.clone(), Truncated, "no finish reason"),
        (format!("{token}data: {{\"cho"), Truncated, "inside an event"),
        (String::new(), Truncated, "no finish reason"),
    ] {
        let failure = read([(1, &body)]).unwrap_err();
        assert!(failure.class == class && failure.message.contains(mention), "{body:.80}: {failure:?}");
    }
}

#[test]
fn a_reply_fails_by_any_servers_word_for_a_bad_end_and_by_no_other() {
    let ends_well = |reason| read([(1, token()), (2, CLOSER.replace("stop", reason))]).is_ok();
    let bad = "timeout cancelled canceled content_filter SAFETY insufficient_system_resource ERROR_LIMIT guardrail_intervened";
    assert_eq!(bad.split(' ').find(|reason| ends_well(reason)), None);
    let good = "stop length tool_calls function_call eos eos_token stop_sequence end_turn MAX_TOKENS model_length";
    assert_eq!(good.split(' ').find(|reason| !ends_well(reason)), None);
}

#[test]
fn a_finish_reason_or_the_done_marker_is_a_proper_end() {
    for end in [CLOSER, DONE, "data: [DONE]"] {
        assert_eq!(read([(1, token()), (5, end.into())]).unwrap().end, Duration::from_millis(5));
    }
}

#[test]
fn a_very_long_event_within_the_limit_is_read() {
    let stream = delta(json!({"content": "x".repeat(3 << 20)})) + DONE;
    assert_eq!(read(stream.as_bytes().chunks(1 << 16).map(|piece| (1, piece))).unwrap().text.len(), 3 << 20);
}

#[test]
fn an_endless_reply_is_cut_off() {
    let event = delta(json!({"content": "x".repeat(1 << 20)}));
    assert!(read(std::iter::repeat((1, &event))).unwrap_err().message.contains("endless"));
}

/// Whole events, pieces of events and of the format, and stray bytes, in any order.
fn jumble() -> impl Strategy<Value = Vec<u8>> {
    let parts = [
        "data:",
        " ",
        "\n",
        "\r",
        "\n\n",
        ":",
        "event: x",
        "event:error",
        "\u{feff}",
        "{}",
        "{\"choices\":[{\"text\":\"é\"}",
        "]}",
        CLOSER,
        DONE,
    ];
    let parts: Vec<_> =
        parts.map(String::from).into_iter().chain([token(), usage(2)]).map(String::into_bytes).collect();
    let part = prop_oneof![20 => prop::sample::select(parts), 1 => any::<[u8; 1]>().prop_map(Vec::from)];
    prop::collection::vec(part, 0..12).prop_map(|parts| parts.concat())
}

proptest! {
    #[test]
    fn any_jumble_reads_the_same_however_it_is_cut(stream in jumble(), size in 1..20usize) {
        prop_assert_eq!(read(stream.chunks(size).map(|piece| (0, piece))), read([(0, &stream)]));
    }

    #[test]
    fn the_way_a_stream_is_cut_never_changes_what_is_parsed(
        name in prop::sample::select(&["chat.sse", "completions-multibyte.sse"][..]),
        newline in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        sizes in prop::collection::vec(1..400usize, 1..8),
    ) {
        let stream = recorded(name).replace("data: [", ": ping\n\ndata: [").replace('\n', newline);
        let mut rest = stream.as_bytes();
        let pieces = sizes.iter().cycle().map_while(|size| rest.split_off(..rest.len().min(*size)).filter(|piece| !piece.is_empty()));
        prop_assert_eq!(read(pieces.map(|piece| (1, piece))).unwrap(), read([(1, recorded(name))]).unwrap());
    }

    #[test]
    fn a_damaged_stream_never_gains_tokens(damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let mut stream = recorded("completions-multibyte.sse").into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut stream) = byte;
        }
        prop_assert!(read([(1, stream)]).map_or(0, |reply| timing(&reply).unwrap().events) <= 9);
    }
}
