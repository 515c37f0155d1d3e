//! Whole requests in a file's rows: tools, images, logs and batches.

use std::fs;

use proptest::prelude::*;

use super::*;
use crate::api::Protocol::{self, *};

const PNG: &str = "data:image/png;base64,iVBORw0KGgoAAA";

/// Without the tag.
fn untagged(workload: &Arc<Workload>, position: u64) -> RequestContent {
    let mut content = workload.stream(Seed(1), 0).at(position).unwrap();
    let first = &mut content.messages[0];
    let tag = first.content.find('\n').unwrap() + 1;
    first.content.replace_range(..tag, "");
    first.images.iter_mut().for_each(|(place, _)| *place -= tag);
    content
}

fn dataset(file: impl AsRef<[u8]>, protocol: Protocol) -> Result<Arc<Workload>, String> {
    recorded("dataset", json!({"shuffle": false}), file, Constraints { protocol, ..constraints(1) })
}

fn sent(row: &Value) -> RequestContent {
    let workload = dataset(row.to_string(), OpenAIChat).unwrap();
    assert_eq!(Vec::from_iter(workload.rows().unwrap().warnings()), [""; 0], "{row}");
    untagged(&workload, 0)
}

#[test]
fn a_call_and_its_result_are_the_same_request_in_every_dialect_and_wrapping() {
    let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let (function, arguments) =
        (json!({"name": "f", "description": "d", "parameters": schema}), json!({"city": "Rome"}));
    let call =
        json!({"id": "call00001", "type": "function", "function": {"name": "f", "arguments": arguments.to_string()}});
    let chat = json!({
        "messages": [
            {"role": "system", "content": "s"}, {"role": "user", "content": "q"},
            {"role": "assistant", "content": null, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call00001", "content": "r"},
        ],
        "tools": [{"type": "function", "function": function}], "tool_choice": "required", "max_tokens": 9,
    });
    let expected = sent(&chat);
    assert_eq!(
        json!([expected.messages[2].fields["tool_calls"], expected.options["tools"]]),
        json!([[call], chat["tools"]])
    );
    assert_eq!((expected.messages.len(), expected.output), (4, OutputLength::Exactly(9)));

    let anthropic = json!({
        "system": [{"type": "text", "text": "s"}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "q"}]},
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "t"}, {"type": "tool_use", "id": "call00001", "name": "f", "input": arguments}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call00001", "content": [{"type": "text", "text": "r"}]}]},
        ],
        "tools": [{"name": "f", "description": "d", "input_schema": schema}], "tool_choice": {"type": "any"}, "max_tokens": 9,
    });
    let responses = json!({
        "instructions": "s",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "q"}]},
            {"type": "function_call", "id": "fc_1", "call_id": "call00001", "name": "f", "arguments": arguments.to_string()},
            {"type": "function_call_output", "call_id": "call00001", "output": "r"},
        ],
        "tools": [{"type": "function", "name": "f", "description": "d", "parameters": schema}],
        "tool_choice": "required", "max_output_tokens": 9,
    });
    let with_no_ids = |call: Value, result: Value| {
        json!({
            "system": "s", "messages": [{"from": "human", "value": [{"type": "text", "value": "q"}]}, call, result],
            "tools": json!([function]).to_string(), "tool_choice": "required", "max_tokens": 9,
        })
    };
    let bare = json!({"name": "f", "arguments": arguments});
    let others = [
        anthropic,
        responses,
        with_no_ids(
            json!({"from": "function_call", "value": bare.to_string()}),
            json!({"from": "observation", "value": "r"}),
        ),
        with_no_ids(json!({"role": "assistant", "function_call": bare}), json!({"role": "function", "content": "r"})),
        json!({"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": chat}),
        json!({"request": {"body": chat.to_string()}}),
    ];
    others.iter().for_each(|row| assert_eq!(sent(row), expected, "{row}"));
}

#[test]
fn tools_and_calls_count_towards_a_rows_length() {
    let long = " the".repeat(100);
    let call = json!({"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": long}}]});
    let question = json!({"role": "user", "content": "q"});
    let file = [
        json!({"messages": [question]}),
        json!({"messages": [question], "tools": [{"name": "f", "description": long}]}),
        json!({"messages": [question, call, {"role": "tool", "content": ""}]}),
    ];
    let workload = recorded("dataset", json!({"maxInputTokens": 50}), json!(file).to_string(), constraints(1)).unwrap();
    assert_eq!(json!(workload.rows().unwrap().left_out), json!({"tooLong": 2}));
}

#[test]
fn an_image_keeps_its_place_however_a_row_holds_it() {
    let base64 = PNG.split_once(',').unwrap().1;
    let around = |image: Value| json!({"messages": [{"role": "user", "content": [{"type": "text", "text": "é"}, image, {"type": "text", "text": "b"}]}]});
    for row in [
        around(json!({"type": "image_url", "image_url": {"url": PNG}})),
        around(json!({"type": "input_image", "image_url": PNG})),
        around(json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": base64}})),
        json!({"prompt": "é<image>b", "image": {"bytes": base64, "path": "a.png"}}),
        json!({"conversations": [{"from": "human", "value": "é<image>b"}], "images": [PNG]}),
    ] {
        let message = sent(&row).messages.remove(0);
        let parts = message.parts().map(|part| match part {
            Part::Text(text) => text,
            Part::Image(image) => &image.url,
        });
        assert_eq!(Vec::from_iter(parts), ["é", PNG, "b"], "{row}");
    }
    let file = format!("{{\"prompt\": \"a\"}}\n{}", around(json!({"type": "image_url", "image_url": PNG})));
    assert!(dataset(file, OpenAICompletions).err().unwrap().starts_with("line 2: it has images, and target.protocol"));
}

#[test]
fn a_reply_is_as_long_as_it_was_logged_and_in_a_log_a_cap_is_only_a_cap() {
    use OutputLength::{AtMost, Exactly};
    for usage in [
        json!({"usage": {"prompt_tokens": 3, "completion_tokens": 20}}),
        json!({"usage": json!({"output_tokens": 20}).to_string()}),
        json!({"usage.completion_tokens": 20}),
        json!({"completion_tokens": 20}),
        json!({"usage": {"input": 3, "output": 20, "unit": "TOKENS"}}),
        json!({"usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 20}}),
        json!({"response": {"status_code": 200, "body": {"usage": {"completion_tokens": 20}}}}),
    ] {
        let failed = json!({"timestamp": "2026-01-31T09:30:00Z", "prompt": "a", "max_tokens": 1024});
        let mut answered = failed.clone();
        answered.as_object_mut().unwrap().extend(usage.as_object().unwrap().clone());
        for (kind, options) in [("dataset", json!({"shuffle": false})), ("trace", json!({}))] {
            let workload = recorded(kind, options, format!("{failed}\n{answered}"), constraints(1)).unwrap();
            assert_eq!([0, 1].map(|row| untagged(&workload, row).output), [AtMost(1024), Exactly(20)], "{usage}");
            assert_eq!(workload.rows().unwrap().warnings().next(), None);
        }
    }
}

#[test]
fn an_answer_is_all_that_the_model_wrote_however_a_row_holds_it() {
    let (half, whole) = (" the".repeat(20), " the".repeat(40));
    let (question, thought) = (json!({"role": "user", "content": "q"}), json!({"type": "thinking", "thinking": half}));
    let expected = sent(&json!({"prompt": "q", "output": whole})).output;
    for row in [
        json!({"prompt": "q", "output": {"role": "assistant", "content": whole}}),
        json!({"prompt": "q", "completion": [{"role": "assistant", "content": whole}]}),
        json!({"prompt": "q", "choices": [{"message": {"content": half, "reasoning_content": half}}]}),
        json!({"messages": [question, {"role": "assistant", "content": [thought, {"type": "text", "text": half}]}]}),
    ] {
        assert_eq!(sent(&row).output, expected, "{row}");
    }
}

#[test]
fn an_image_that_is_listed_apart_goes_with_its_own_question() {
    let turn = |from, value| json!({"from": from, "value": value});
    for (row, images) in [
        (json!({"messages": [{"role": "user", "content": "q", "images": [PNG]}]}), 1),
        (json!({"images": [PNG], "messages": [{"role": "user", "content": [{"type": "image"}, "q"]}]}), 1),
        (
            json!({"images": [PNG], "conversations": [turn("human", "q"), turn("gpt", "a"), turn("human", "<image>")]}),
            0,
        ),
    ] {
        let message = &sent(&row).messages[0];
        assert_eq!((&*message.content, message.images.len()), ("q", images), "{row}");
    }
}

#[test]
fn a_log_that_may_not_be_replayed_as_it_happened_says_so() {
    let sound = json!({"timestamp": 1769851800, "prompt": "a", "completion_tokens": 2});
    for (row, options, says) in [
        (json!({"prompt": "redacted", "prompt_tokens": 5000, "completion_tokens": 2}), json!({}), "far shorter"),
        (json!({"prompt": "a", "usage": {"written": 2}}), json!({}), "say nothing of their reply"),
        (json!({"prompt": "a", "status": 500, "response": "Internal Server Error"}), json!({}), "1 as noReply"),
        (json!({"prompt_tokens": "-", "completion_tokens": "-"}), json!({}), "1 as unsendable"),
        (json!({"prompt": "[{'role': 'user', 'content': 'q'}]"}), json!({}), "as Python prints it"),
        (json!({"question": "a", "choices": ["b", "c"], "output_tokens": 1}), json!({}), "requests: choices"),
        (sound.clone(), json!({"maxPause": "1s"}), "maxPause changed nothing"),
    ] {
        let file = format!("{sound}\n{}", json!({"timestamp": 1769851801, "request": row}));
        let workload = recorded("trace", options, file, constraints(1)).unwrap();
        let warnings = Vec::from_iter(workload.rows().unwrap().warnings());
        assert!(warnings.iter().any(|warning| warning.contains(says)), "{row}: {warnings:?}");
    }
}

#[test]
fn a_span_that_is_written_twice_is_sent_once() {
    let usage = json!({"gen_ai.usage.input_tokens": 9, "gen_ai.usage.output_tokens": 3});
    let span =
        |id| json!({"trace_id": "t", "span_id": id, "start_time": 1.8e9, "end_time": 1.9e9, "attributes": usage});
    let workload = recorded("trace", json!({}), json!(["a", "b", "a"].map(span)).to_string(), constraints(1)).unwrap();
    assert_eq!(workload.rows().unwrap().used, 2);
}

#[test]
fn a_row_that_cannot_be_sent_is_counted_and_named_and_the_others_go() {
    for (row, cause) in [
        (json!({"messages": [{"role": "narrator", "content": "a"}]}), "messages[0]: the role \"narrator\""),
        (json!({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}), "\"input_audio\""),
        (json!({"messages": [{"role": "user", "content": [{"type": "image", "image": "cat.png"}]}]}), "neither a URL"),
        (json!({"url": "/v1/embeddings", "body": {"input": "a"}}), "a request to /embeddings"),
        (json!({"input": ["a", "b"]}), "only OpenAIEmbeddings"),
        (json!({"prompt": "a", "tools": "search"}), "tools: it is not a JSON list"),
        (json!({"note": "a"}), "it has none of"),
    ] {
        let workload = dataset(format!("{{\"prompt\": \"a\"}}\n{row}\n{{\"prompt\": \"b\"}}"), OpenAIChat).unwrap();
        let (rows, warning) = (workload.rows().unwrap(), workload.rows().unwrap().warnings().next().unwrap());
        assert!(warning.contains("1 as unsendable of 3; line 2: ") && warning.contains(cause), "{warning}");
        assert_eq!((rows.used, &*untagged(&workload, 1).messages[0].content), (2, "b"));
    }
}

#[test]
fn a_list_of_texts_is_a_conversation_or_a_batch() {
    let turns = sent(&json!({"question_id": 81, "turns": ["a", "b", "c"], "reference": ["x"]}));
    let later = Vec::from_iter(turns.follow_ups.iter().map(|it| &*it.message.content));
    assert_eq!((&*Message::joined(&turns.messages), later, turns.turns), ("a", vec!["b", "c"], Some(3)));

    let file = json!([{"input": ["a", "b"]}, {"input": vec!["c"; 40]}, {"input": "d ".repeat(99)}]).to_string();
    let context = ContextLimit { total: Some(20), input: None };
    let constraints = Constraints { protocol: OpenAIEmbeddings, context, ..constraints(1) };
    let workload = recorded("dataset", json!({"shuffle": false}), file, constraints).unwrap();
    assert_eq!(
        [0, 1].map(|row| untagged(&workload, row)).map(|it| (it.messages.len(), it.output.max())),
        [(2, 0), (40, 0)]
    );
    assert_eq!(json!(workload.rows().unwrap().left_out), json!({"pastContext": 1}));
}

#[test]
fn a_log_gives_the_same_times_lengths_and_models_under_any_names() {
    let columns = json!({"timestamp": "when", "inputTokens": "n.in", "outputTokens": "n.out", "model": "engine"});
    for (file, columns) in [
        ("timestamp,model,prompt_tokens,completion_tokens\n1769851803,b,20,2\n1769851800,a,10,1", Value::Null),
        (
            "Created at;Input tokens;Output tokens;Model\n31.01.2026 09:30:00;10;1;a\n31.01.2026 09:30:03;20;2;b",
            Value::Null,
        ),
        (
            r#"{"time_ms": 0, "model": "a", "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1}}
               {"time_ms": 3000, "request": {"model": "b"}, "response": {"usage": {"prompt_tokens": 20, "completion_tokens": 2}}}"#,
            Value::Null,
        ),
        ("time_ms,created_at,model,input_len,output_len\n800,1769851800,a,10,1\n300,1769851803,b,20,2", Value::Null),
        (
            "ts,model,session_id,delay,messages,input_len,output_len\n1769851800,a,s,0,{},10,1\n1769851803,b,t,15,{},20,2",
            Value::Null,
        ),
        (
            "timestamp,model,text,input,output\n1769851800,a,done,10,1\n1769851803,b,done,20,2",
            json!({"inputTokens": "input", "outputTokens": "output"}),
        ),
        ("when,n.in,n.out,engine,time\n1769851800,10,1,a,0.3\n1769851803,20,2,b,0.1", columns.clone()),
        (
            r#"{"when": 1769851800000, "n": {"in": 10, "out": 1}, "engine": "a", "model": "x", "prompt_tokens": 5}
               {"when": 1769851803000, "n": "{\"in\": 20, \"out\": 2}", "engine": "b"}"#,
            columns,
        ),
    ] {
        let workload = recorded("trace", json!({"columns": columns}), file, constraints(1)).unwrap();
        let request = |position| {
            let (due, content) =
                (workload.arrival_times()?.due(position)?, workload.stream(Seed(1), 0).at(position).ok()?);
            Some((due.as_secs(), content.input_tokens?, content.output.exact()?, &*workload.models()[content.model]))
        };
        assert_eq!([0, 1].map(request), [Some((0, 10, 1, "a")), Some((3, 20, 2, "b"))], "{file}");
    }
}

#[test]
fn a_log_that_could_be_misread_is_refused_with_the_field_that_settles_it() {
    for (file, options, says) in [
        (
            "timestamp,input,output\n1769851800,10,1",
            json!({}),
            "line 2: input is a number; say what it is with columns",
        ),
        ("timestamp,prompt,output\n1769851800,a,450", json!({}), "line 2: output is a number; say what it is"),
        ("timestamp,a,b\n1769851800,x,1", json!({"columns": {"inputTokens": "a", "outputTokens": "b"}}), "a is \"x\""),
        ("timestamp,prompt\n1769851800,a", json!({"window": {"start": "1m"}}), "starts after the trace"),
        ("timestamp,prompt_tokens,completion_tokens\n0,10,1", json!({}), "set timeUnit"),
        ("timestamp,prompt_tokens,n\n1769851800,10,1", json!({}), "line 2: it has no completion_tokens"),
        (r#"{"when": 1769851800, "prompt": "a"}"#, json!({}), "set columns.timestamp"),
        (
            r#"{"timestamp": 1769851800, "prompt": "a"}"#,
            json!({"columns": {"model": "m"}}),
            "columns.model: no row has",
        ),
    ] {
        let refusal = recorded("trace", options, file, constraints(1)).err().unwrap_or_default();
        assert!(refusal.contains(says), "{file}: {refusal}");
    }
}

#[test]
fn parquet_gives_what_the_same_rows_give_in_json() {
    let json = r#"{"prompt": "one", "output_tokens": 3} {"prompt": "two two"} {"prompt": null, "output_tokens": 1}"#;
    for codec in ["snappy", "zstd", "gzip", "brotli", "lz4"] {
        let file = fs::read(format!("tests/fixtures/parquet/prompts.{codec}.parquet")).unwrap();
        for file in [crate::base::gzip::compress(&file), file] {
            assert_eq!(dataset(file, OpenAIChat).unwrap().rows(), dataset(json, OpenAIChat).unwrap().rows(), "{codec}");
        }
    }
    let log =
        recorded("trace", json!({}), fs::read("tests/fixtures/parquet/log.parquet").unwrap(), constraints(1)).unwrap();
    let [call, picture] = [0, 1].map(|row| untagged(&log, row));
    assert_eq!(log.arrival_times().unwrap().due(1).unwrap().as_micros(), 1_500_250);
    assert_eq!(json!(call.messages[2]), json!({"role": "tool", "content": "ok", "fields": {"tool_call_id": "c1"}}));
    assert!(picture.messages[0].images[0].1.url.starts_with(&PNG[..33]) && picture.output.exact() == Some(7));
}

proptest! {
    #[test]
    fn damaged_parquet_is_read_or_refused_and_a_cut_one_is_refused(
        damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        cut: prop::sample::Index,
    ) {
        let mut file = fs::read("tests/fixtures/parquet/log.parquet").unwrap();
        prop_assert!(dataset(&file[..cut.index(file.len())], OpenAIChat).is_err());
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut file) = byte);
        prop_assert!(dataset(file, OpenAIChat).err().is_none_or(|cause| !cause.is_empty()));
    }
}
