mod chats;

use std::{fs, time::Duration};

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{
    api::Protocol::*,
    client::{Reply, ReplyReader, tests::timing},
    measure::{Failure, FailureClass::*},
    workload::Message,
};

/// The protocol and its file, with the token events, and the input, output and cached tokens, that the server gives.
type Case = (api::Protocol, &'static str, Option<u32>, [Option<u32>; 3]);

const REPLIES: [Case; 11] = [
    (Tgi, "tgi.stream", Some(3), [Some(5), Some(3), None]),
    (Tgi, "tgi.json", None, [None, Some(3), None]),
    (SgLang, "sglang.stream", Some(3), [Some(5), Some(3), Some(4)]),
    (SgLang, "sglang-incremental.stream", Some(2), [Some(5), Some(3), Some(4)]),
    (SgLang, "sglang.json", None, [Some(5), Some(3), Some(4)]),
    (Triton, "triton.stream", Some(3), [Some(5), Some(3), None]),
    (Triton, "triton-no-counts.stream", Some(2), [None; 3]),
    (Triton, "triton.json", None, [Some(5), Some(3), None]),
    (JetStream, "jetstream.stream", Some(2), [None; 3]),
    (JetStream, "jetstream.json", None, [None; 3]),
    (JetStreamV1, "jetstream-v1.stream", Some(2), [None, Some(2), None]),
];

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("tests/fixtures/native/{name}")).unwrap()
}

fn read(name: api::Protocol, stream: bool, body: &[u8], piece_size: usize) -> Result<Reply, Failure> {
    let mut reader = ReplyReader::new(protocol(name), stream, true);
    body.chunks(piece_size).try_for_each(|piece| reader.feed(piece, Duration::ZERO))?;
    reader.finish(Duration::ZERO)
}

#[test]
fn each_wire_format_gives_its_text_events_and_counts_however_it_is_cut() {
    for (name, file, events, [input, output, cached]) in REPLIES {
        for piece_size in [1, 7, 10_000] {
            let reply = read(name, events.is_some(), fixture(file).as_bytes(), piece_size).unwrap();
            assert_eq!(
                (&*reply.text, timing(&reply).map(|it| it.events), reply.usage),
                (" Paris.", events, Usage { input, output, cached, reasoning: None }),
                "{file}"
            );
        }
    }
}

#[test]
fn vllms_recorded_unstreamed_reply_has_its_usage_and_no_token_times() {
    let reply = read(OpenAIChat, false, &fs::read("tests/fixtures/vllm/chat-unary.json").unwrap(), 100).unwrap();
    assert!(reply.events.is_none() && !reply.text.is_empty() && reply.usage.input > reply.usage.output, "{reply:?}");
}

#[test]
fn each_request_has_the_servers_own_path_and_fields() {
    let triton = json!({
        "text_input": "Hi", "max_tokens": 2, "min_length": 2, "min_tokens": 2, "stream": true,
        "exclude_input_in_output": true, "return_num_input_tokens": true, "return_num_output_tokens": true,
    });
    let tgi = json!({"inputs": "Hi", "parameters": {"max_new_tokens": 2, "details": true, "adapter_id": "a/b"}});
    let sampling = json!({"max_new_tokens": 2, "ignore_eos": true});
    for (name, paths, body) in [
        (Tgi, ["/generate_stream", "/generate"], tgi),
        (
            SgLang,
            ["/generate"; 2],
            json!({"text": "Hi", "sampling_params": sampling, "stream": true, "lora_path": "a/b"}),
        ),
        (Triton, ["/v2/models/a%2Fb/generate_stream", "/v2/models/a%2Fb/generate"], triton),
        (JetStream, ["/generate"; 2], json!({"prompt": "Hi", "max_tokens": 2, "stream": true})),
        (JetStreamV1, ["/v1/generate"; 2], json!({"text_content": {"text": "Hi"}, "max_tokens": 2})),
    ] {
        let messages = &[Message::user("Hi".into())];
        let request = Request {
            model: "a/b",
            is_adapter: true,
            messages,
            options: &Default::default(),
            output_tokens: 2,
            max_tokens_field: None,
            ignore_eos: true,
            stream: true,
        };
        assert_eq!([true, false].map(|stream| protocol(name).path("a/b", stream)), paths);
        assert_eq!(protocol(name).body(&request), body);
    }
}

#[test]
fn each_servers_way_of_failing_inside_a_200_lands_in_its_class() {
    let first_event = |file| fixture(file).split_inclusive("\n\n").next().unwrap().to_owned();
    let (tgi, sglang, triton) = (first_event("tgi.stream"), first_event("sglang.stream"), first_event("triton.stream"));
    let aborted = r#"{"text": "a", "meta_info": {"finish_reason": {"type": "abort", "message": "full"}}}"#;
    for (name, stream, body, class, mention) in [
        (
            Tgi,
            true,
            r#"data:{"error":"Model is overloaded","error_type":"overloaded"}"#.into(),
            StreamError,
            "overloaded",
        ),
        (Tgi, true, tgi, Truncated, "no finish reason"),
        (Tgi, false, "{}".into(), Malformed, "no token"),
        (SgLang, true, format!("{sglang}data: {aborted}\n\ndata: [DONE]\n\n"), StreamError, "full"),
        (
            SgLang,
            true,
            "data: {\"error\": {\"message\": \"too long\"}}\n\ndata: [DONE]\n\n".into(),
            StreamError,
            "too long",
        ),
        (SgLang, false, aborted.into(), StreamError, "full"),
        (SgLang, true, sglang, Truncated, "no finish reason"),
        (Triton, true, format!("{triton}data: {{\"error\":\"out of memory\"}}\n\n"), StreamError, "out of memory"),
        (Triton, true, format!("{triton}data: {{\"model_na"), Truncated, "inside an event"),
        (Triton, true, String::new(), Malformed, "no token"),
        (Triton, false, r#"{"error":"several responses"}"#.into(), StreamError, "several responses"),
        (JetStream, true, r#"{"text": "a"}{"te"#.into(), Truncated, "inside an event"),
        (JetStream, true, fixture("jetstream.json"), Malformed, "set target.stream: false"),
        (JetStream, false, r#"{"detail": "no engine"}"#.into(), StreamError, "no engine"),
        (OpenAIChat, false, "<html>Sign in</html>".into(), Malformed, "Sign in"),
        (OpenAIChat, false, String::new(), Truncated, "no finish reason"),
        (OpenAIChat, false, r#"{"choices": [], "usage": {"completion_tokens": 3}}"#.into(), Malformed, "no token"),
        (OpenAIChat, false, format!("{{\"a\": \"{}", "x".repeat(33 << 20)), Malformed, "over 32 MiB"),
    ] {
        let failure = read(name, stream, body.as_bytes(), 1 << 20).unwrap_err();
        assert!(failure.class == class && failure.message.contains(mention), "{name:?} {body:.80}: {failure:?}");
    }
}

proptest! {
    #[test]
    fn a_damaged_reply_reads_the_same_however_it_is_cut_and_gains_no_event(
        (name, file, events, _) in prop::sample::select(&REPLIES[..]),
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        piece_size in 1..50usize,
    ) {
        let mut body = fixture(file).into_bytes();
        for (place, byte) in damage {
            *place.get_mut(&mut body) = byte;
        }
        let [cut, whole] = [piece_size, 10_000].map(|size| read(name, events.is_some(), &body, size).map_err(|failure| failure.class));
        prop_assert!(cut.iter().flat_map(|reply| &reply.events).all(|events| events.len() <= 3));
        prop_assert_eq!(cut, whole);
    }
}
