//! The APIs with messages, and that for embeddings.

use serde_json::Value;

use super::*;
use crate::workload::Role;

fn events(events: &[Value]) -> String {
    events
        .iter()
        .map(|data| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or("message")))
        .collect()
}

/// Each event comes 10 ms after the one before it.
fn paced(name: api::Protocol, stream: &str) -> Result<Reply, Failure> {
    let mut reader = ReplyReader::new(protocol(name), true, true);
    let mut pieces = (1..).zip(stream.split_inclusive("\n\n"));
    pieces.try_for_each(|(number, event)| reader.feed(event.as_bytes(), Duration::from_millis(10 * number)))?;
    reader.finish(Duration::from_secs(1))
}

#[test]
fn each_recorded_reply_has_the_tokens_that_vllms_counters_grew_by() {
    for (name, file, [input, output, cached]) in [
        (OpenAIResponses, "responses-stream.sse", [23, 12, 0]),
        (OpenAIResponses, "responses-whole.json", [36, 12, 0]),
        (OpenAIResponses, "responses-cached.sse", [332, 12, 256]),
        (OpenAIResponses, "responses-tool-strict.sse", [37, 42, 0]),
        (OpenAIResponses, "responses-image.sse", [80, 12, 0]),
        (AnthropicMessages, "messages-stream.sse", [23, 12, 0]),
        (AnthropicMessages, "messages-whole.json", [23, 12, 0]),
        (AnthropicMessages, "messages-cached.sse", [319, 12, 256]),
        (AnthropicMessages, "messages-tool-strict.sse", [24, 42, 0]),
        (AnthropicMessages, "messages-image.sse", [87, 3, 0]),
        (OpenAIChat, "chat-tool-strict.sse", [37, 42, 0]),
        (OpenAIChat, "chat-json-schema.sse", [37, 24, 0]),
        (OpenAIChat, "chat-image.sse", [80, 12, 0]),
        (OpenAIEmbeddings, "embeddings-batch.json", [22, 0, 0]),
    ] {
        let body = fs::read(format!("tests/fixtures/vllm/{file}")).unwrap();
        for piece_size in [1, 100_000] {
            let reply = read(name, file.ends_with(".sse"), &body, piece_size).unwrap();
            let Usage { input: counted, output: made, cached: found, .. } = reply.usage;
            assert_eq!([counted, made, found].map(Option::unwrap_or_default), [input, output, cached], "{file}");
            assert_eq!(
                [reply.text.is_empty(), reply.aside.is_empty()],
                [file.contains("tool") || output == 0, !file.contains("tool")],
                "{file}"
            );
            assert_eq!(reply.embeddings, (output == 0).then_some(3));
        }
    }
}

#[test]
fn only_a_token_sets_the_ttft_be_it_of_text_reasoning_or_a_call() {
    let responses = |kind: &str| {
        let end = json!({"status": "incomplete", "output": [{"type": "message", "content": [{"text": "ab"}]}], "usage": {"output_tokens": 2}});
        events(&[
            json!({"type": "response.created", "response": {"error": null}}),
            json!({"type": "response.output_item.added", "item": {"name": "f"}}),
            json!({"type": format!("response.{kind}.delta"), "delta": "a"}),
            json!({"type": "response.output_text.delta", "delta": "b"}),
            json!({"type": "response.output_text.done", "text": "ab"}),
            json!({"type": "response.incomplete", "response": end}),
        ])
    };
    let messages = |field: &str| {
        events(&[
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 1, "output_tokens": 1}}}),
            json!({"type": "content_block_delta", "delta": {"signature": "x"}}),
            json!({"type": "content_block_delta", "delta": {field: "a"}}),
            json!({"type": "content_block_delta", "delta": {"text": "b"}}),
            json!({"type": "ping"}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}}),
            json!({"type": "message_stop"}),
        ])
    };
    let chat = |first: Value| {
        let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
        let end = json!({"choices": [{"finish_reason": "stop"}], "usage": {"completion_tokens": 2}});
        let parts = [first, json!({"type": "text", "text": "b"})].map(|part| delta(json!({"content": [part]})));
        events(&[&[delta(json!({"role": "assistant", "content": []})), json!({})][..], &parts, &[end]].concat())
    };
    let thinking =
        [json!([{"type": "text", "text": "a"}]), json!("a")].map(|it| json!({"type": "thinking", "thinking": it}));
    let streams = (["output_text", "reasoning_text", "function_call_arguments"]
        .map(|it| (OpenAIResponses, responses(it)))
        .into_iter())
    .chain(["text", "thinking", "partial_json"].map(|field| (AnthropicMessages, messages(field))))
    .chain(thinking.map(|part| (OpenAIChat, chat(part))));
    for (name, stream) in streams {
        let reply = paced(name, &stream).unwrap();
        let times = timing(&reply).map(|it| [it.ttft, it.tpot].map(|time| time.unwrap().as_millis()));
        assert_eq!((times, &*(reply.aside + &reply.text)), (Some([30, 10]), "ab"), "{stream}");
    }
}

#[test]
fn anthropics_input_has_its_cached_part_whichever_event_tells_of_it() {
    let (fresh, all) = (
        json!({"input_tokens": 5}),
        json!({"input_tokens": 5, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 7}),
    );
    for (first, last) in [(&all, &json!({})), (&all, &fresh), (&fresh, &all), (&json!({"input_tokens": 42}), &all)] {
        let stream = events(&[
            json!({"type": "message_start", "message": {"usage": first}}),
            json!({"type": "content_block_delta", "delta": {"text": "a"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": last}),
        ]);
        let usage = paced(AnthropicMessages, &stream).unwrap().usage;
        assert_eq!([usage.input, usage.cached], [Some(42), Some(30)], "{stream}");
    }
}

#[test]
fn a_stream_that_fails_or_stops_short_is_no_success() {
    let of_responses = json!({"type": "response.output_text.delta", "delta": "a"});
    let of_messages = json!({"type": "content_block_delta", "delta": {"text": "a"}});
    let ended = |kind: &str, response: Value| json!({"type": format!("response.{kind}"), "response": response});
    for (name, last, class, mention) in [
        (OpenAIResponses, json!({"type": "response.output_text.done"}), Truncated, "no finish reason"),
        (OpenAIResponses, ended("failed", json!({"error": {"message": "full"}})), StreamError, "full"),
        (OpenAIResponses, ended("completed", json!({"status": "cancelled"})), StreamError, "cancelled"),
        (
            OpenAIResponses,
            ended("incomplete", json!({"incomplete_details": {"reason": "content_filter"}})),
            StreamError,
            "filter",
        ),
        (OpenAIResponses, json!({"type": "error", "message": "full"}), StreamError, "full"),
        (AnthropicMessages, json!({"type": "content_block_stop"}), Truncated, "no finish reason"),
        (AnthropicMessages, json!({"type": "error", "error": {"message": "Overloaded"}}), StreamError, "Overloaded"),
        (
            AnthropicMessages,
            json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
            StreamError,
            "refusal",
        ),
    ] {
        let first = if name == OpenAIResponses { &of_responses } else { &of_messages };
        let failure = paced(name, &events(&[first.clone(), last])).unwrap_err();
        assert!(failure.class == class && failure.message.contains(mention), "{failure:?}");
    }
    for name in [OpenAIResponses, AnthropicMessages] {
        assert_eq!(read(name, false, b"{}", 9).unwrap_err().class, Malformed);
        assert!(paced(name, &events(&[json!({"choices": [{"delta": {"content": "a"}}]})])).is_err());
    }
}

#[test]
fn each_api_gets_tools_calls_results_and_images_in_its_own_form() {
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": "{\"a\":1}"}});
    let result = |id| json!({"role": "tool", "content": "r", "fields": {"tool_call_id": id}});
    let messages: Vec<Message> = serde_json::from_value(json!([
        Message::new(Role::System, "s".into()),
        {"role": "user", "content": "q", "images": [[1, {"url": "data:image/png;base64,AA"}]]},
        {"role": "assistant", "content": "", "fields": {"tool_calls": [call("1"), call("2")]}},
        result("1"),
        result("2"),
    ]))
    .unwrap();
    let schema = json!({"type": "object"});
    let options = json!({
        "tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}},
    });
    let chat = json!({
        "model": "m", "stream": false, "max_completion_tokens": 2, "ignore_eos": true,
        "tools": options["tools"], "tool_choice": options["tool_choice"], "response_format": options["response_format"],
        "messages": [
            {"role": "system", "content": "s"},
            {"role": "user", "content": [{"type": "text", "text": "q"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]},
            {"role": "assistant", "content": null, "tool_calls": [call("1"), call("2")]},
            {"role": "tool", "content": "r", "tool_call_id": "1"},
            {"role": "tool", "content": "r", "tool_call_id": "2"},
        ],
    });
    let item = |id| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": "{\"a\":1}"});
    let output = |id| json!({"type": "function_call_output", "call_id": id, "output": "r"});
    let responses = json!({
        "model": "m", "stream": false, "max_output_tokens": 2, "ignore_eos": true,
        "tools": [{"type": "function", "name": "f", "parameters": schema}], "tool_choice": {"type": "function", "name": "f"},
        "text": {"format": {"type": "json_schema", "name": "n", "schema": schema}},
        "input": [
            {"role": "system", "content": "s"},
            {"role": "user", "content": [{"type": "input_text", "text": "q"}, {"type": "input_image", "image_url": "data:image/png;base64,AA", "detail": "auto"}]},
            item("1"), item("2"), output("1"), output("2"),
        ],
    });
    let (used, answered) = (
        ["1", "2"].map(|id| json!({"type": "tool_use", "id": id, "name": "f", "input": {"a": 1}})),
        ["1", "2"].map(|id| json!({"type": "tool_result", "tool_use_id": id, "content": "r"})),
    );
    let anthropic = json!({
        "model": "m", "stream": false, "max_tokens": 2, "system": "s",
        "tools": [{"name": "f", "input_schema": schema}], "tool_choice": {"type": "tool", "name": "f"},
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "q"}, {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA"}}]},
            {"role": "assistant", "content": used},
            {"role": "user", "content": answered},
        ],
    });
    let request = Request {
        model: "m",
        is_adapter: false,
        messages: &messages,
        options: options.as_object().unwrap(),
        output_tokens: 2,
        max_tokens_field: None,
        ignore_eos: true,
        stream: false,
    };
    for (name, body) in [(OpenAIChat, chat), (OpenAIResponses, responses), (AnthropicMessages, anthropic)] {
        assert_eq!(protocol(name).body(&request), body);
    }
}
