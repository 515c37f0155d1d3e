//! OpenAI's Responses API.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Event, Protocol, Request, Usage, check_finish_reason},
};
use crate::{
    client::error_body::error_message,
    measure::{Failure, FailureClass},
    workload::{Message, Part, Role},
};

pub struct Responses;

impl Protocol for Responses {
    fn capabilities(&self) -> Capabilities {
        Capabilities { catalog: Some("/v1/models"), ..Capabilities::default() }
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/v1/responses".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let mut body =
            json!({"model": request.model, "max_output_tokens": request.output_tokens, "stream": request.stream});
        body["input"] = request.messages.iter().flat_map(items).collect();
        for (name, value) in request.options {
            match (&**name, value) {
                ("tools", Value::Array(tools)) => body[name] = tools.iter().map(unwrapped).collect(),
                ("response_format", format) => body["text"] = json!({"format": unwrapped(format)}),
                _ => body[name] = unwrapped(value),
            }
        }
        if request.ignore_eos {
            body["ignore_eos"] = true.into();
        }
        body
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if data == b"[DONE]" {
            return Ok(Event::default());
        }
        let chunk = decode(data, |chunk: &Chunk| chunk.error.is_some() || chunk.kind.as_deref() == Some("error"))?;
        let Some(kind) = chunk.kind else { return whole(&decode(data, |_| false)?, true) };
        let delta = || chunk.delta.map(|delta| delta.0).unwrap_or_default();
        let choice = match kind.strip_prefix("response.").unwrap_or_default() {
            "output_text.delta" | "refusal.delta" => Choice { text: delta(), ..Choice::default() },
            // A summary of reasoning is left out, as its words are not the tokens that the usage counts.
            "reasoning_text.delta"
            | "reasoning.delta"
            | "function_call_arguments.delta"
            | "custom_tool_call_input.delta" => Choice { aside: delta(), ..Choice::default() },
            "completed" | "incomplete" | "done" => return whole(&decode::<Value>(data, |_| false)?["response"], false),
            "failed" => {
                let response = decode::<Value>(data, |_| false)?["response"].to_string();
                return Err(FailureClass::StreamError.because(error_message(response.as_bytes())));
            }
            _ => return Ok(Event::default()),
        };
        Ok(Event { choice: Some(choice), ..Event::default() })
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    delta: Option<Text<'a>>,
    error: Option<IgnoredAny>,
}

/// A stream's last event repeats the output, which is then not new.
fn whole<'a>(response: &Value, is_output_new: bool) -> Result<Event<'a>, Failure> {
    let reason = response["incomplete_details"]["reason"].as_str();
    [response["status"].as_str(), reason].into_iter().flatten().try_for_each(check_finish_reason)?;
    let is_at_limit = reason.is_some() || response["status"] == "incomplete";
    let mut choice = Choice { finishes: true, is_at_limit, ..Choice::default() };
    for item in response["output"].as_array().into_iter().flatten().filter(|_| is_output_new) {
        let parts = item["content"].as_array().into_iter().flatten().flat_map(|part| [&part["text"], &part["refusal"]]);
        let said: String = parts.chain([&item["name"], &item["arguments"]]).filter_map(Value::as_str).collect();
        *(if item["type"] == "message" { &mut choice.text } else { &mut choice.aside }) += Cow::from(said);
    }
    let count = |path| response["usage"].pointer(path)?.as_u64()?.try_into().ok();
    let usage = Usage {
        input: count("/input_tokens"),
        output: count("/output_tokens"),
        cached: count("/input_tokens_details/cached_tokens"),
        reasoning: count("/output_tokens_details/reasoning_tokens"),
    };
    Ok(Event { choice: Some(choice), usage: Some(usage), done: true, ..Event::default() })
}

fn items(message: &Message) -> Vec<Value> {
    let part = |part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(image) => {
            json!({"type": "input_image", "image_url": image.url, "detail": image.detail.as_deref().unwrap_or("auto")})
        }
    };
    let content = message.content_as(part);
    if message.role == Role::Tool {
        return vec![json!({"type": "function_call_output", "call_id": message.tool_call_id(), "output": content})];
    }
    let call = |call: &Value| {
        let function = &call["function"];
        json!({"type": "function_call", "call_id": call["id"], "name": function["name"], "arguments": function["arguments"]})
    };
    let said = (!message.has_only_calls()).then(|| json!({"role": message.role, "content": content}));
    said.into_iter().chain(message.tool_calls().iter().map(call)).collect()
}

/// Chat has `{"type": "x", "x": {...}}` where this API has those fields beside the type.
fn unwrapped(value: &Value) -> Value {
    let Some(kind) = value["type"].as_str().filter(|kind| value[kind].is_object()) else { return value.clone() };
    let mut fields = value[kind].clone();
    fields["type"] = kind.into();
    fields
}
