//! Anthropic's Messages API. It cannot be told to go on past the end of a reply.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Event, Protocol, Request, Usage, check_finish_reason},
};
use crate::{
    measure::Failure,
    workload::{Message, Part, Role},
};

pub struct Messages;

impl Protocol for Messages {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            ends_at_will: true,
            catalog: Some("/v1/models"),
            header: Some(("anthropic-version", "2023-06-01")),
            ..Capabilities::default()
        }
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/v1/messages".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let mut body = json!({"model": request.model, "max_tokens": request.output_tokens, "stream": request.stream});
        let (system, others): (Vec<_>, Vec<_>) = request.messages.iter().partition(|it| it.role == Role::System);
        if !system.is_empty() {
            body["system"] = Vec::from_iter(system.iter().map(|it| &*it.content)).join("\n\n").into();
        }
        // The results of all of a turn's calls go in one message.
        let turns = others.chunk_by(|one, next| one.role == Role::Tool && next.role != Role::Assistant);
        body["messages"] = turns.map(turn).collect();
        for (name, value) in request.options {
            match (&**name, value) {
                ("tools", Value::Array(tools)) => body[name] = tools.iter().map(tool).collect(),
                ("tool_choice", choice) => body[name] = tool_choice(choice),
                ("response_format", format) if format["type"] != "text" => {
                    let schema = format.pointer("/json_schema/schema").cloned().unwrap_or(json!({"type": "object"}));
                    body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
                }
                _ => {}
            }
        }
        if request.options.get("parallel_tool_calls") == Some(&false.into()) && body["tool_choice"]["type"] != "none" {
            body["tool_choice"]["disable_parallel_tool_use"] = true.into();
            body["tool_choice"]["type"] = body["tool_choice"]["type"].as_str().unwrap_or("auto").into();
        }
        body
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if data == b"[DONE]" {
            return Ok(Event::default());
        }
        let chunk = decode(data, |chunk: &Chunk| chunk.error.is_some() || chunk.kind.as_deref() == Some("error"))?;
        let (usage, delta) = (chunk.usage.map(Usage::from), chunk.delta.unwrap_or_default());
        Ok(match chunk.kind.as_deref().unwrap_or("message") {
            "message_start" => {
                // Its count of the output is only a placeholder.
                let usage = chunk.message.and_then(|it| it.usage).map(|it| Usage { output: None, ..it.into() });
                Event { usage, ..Event::default() }
            }
            "content_block_delta" => Event { choice: delta.into_choice(), ..Event::default() },
            "message_delta" => {
                Event { choice: delta.stop_reason.as_deref().map(ending).transpose()?, usage, ..Event::default() }
            }
            "message_stop" => Event { done: true, ..Event::default() },
            "message" => {
                let mut choice = ending(chunk.stop_reason.as_deref().unwrap_or_default())?;
                for block in chunk.content.into_iter().flatten() {
                    let text = |name: &str| block[name].as_str().unwrap_or_default();
                    let input = block.get("input").map(Value::to_string).unwrap_or_default();
                    choice.text.to_mut().push_str(text("text"));
                    choice.aside.to_mut().extend([text("thinking"), text("name"), &input]);
                }
                Event { choice: Some(choice), usage, done: true, ..Event::default() }
            }
            _ => Event::default(),
        })
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Text<'a>>,
    delta: Option<Delta<'a>>,
    message: Option<Start>,
    content: Option<Vec<Value>>,
    stop_reason: Option<Text<'a>>,
    usage: Option<ChunkUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Start {
    usage: Option<ChunkUsage>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    partial_json: Option<Text<'a>>,
    stop_reason: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct ChunkUsage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

impl<'a> Delta<'a> {
    /// A signature or a citation is no token.
    fn into_choice(self) -> Option<Choice<'a>> {
        let aside = self.thinking.or(self.partial_json).map(|aside| Choice { aside: aside.0, ..Choice::default() });
        self.text.map(|text| Choice { text: text.0, ..Choice::default() }).or(aside)
    }
}

impl From<ChunkUsage> for Usage {
    /// This API leaves what it read from its cache, or wrote to it, out of the input.
    fn from(usage: ChunkUsage) -> Self {
        let of_cache = [usage.cache_read_input_tokens, usage.cache_creation_input_tokens].into_iter().flatten();
        let input = usage.input_tokens.map(|fresh| of_cache.fold(fresh, u32::saturating_add));
        Self { input, output: usage.output_tokens, cached: usage.cache_read_input_tokens, reasoning: None }
    }
}

fn ending<'a>(reason: &str) -> Result<Choice<'a>, Failure> {
    check_finish_reason(reason)?;
    let is_at_limit = ["max_tokens", "model_context_window_exceeded"].contains(&reason);
    Ok(Choice { finishes: true, is_at_limit, ..Choice::default() })
}

fn turn(messages: &[&Message]) -> Value {
    let role = if messages[0].role == Role::Assistant { "assistant" } else { "user" };
    let content = match messages {
        [only] if only.role != Role::Tool && only.tool_calls().is_empty() => only.content_as(block),
        _ => messages.iter().copied().flat_map(blocks).collect(),
    };
    json!({"role": role, "content": content})
}

fn blocks(message: &Message) -> Vec<Value> {
    if message.role == Role::Tool {
        let content = message.content_as(block);
        return vec![json!({"type": "tool_result", "tool_use_id": message.tool_call_id(), "content": content})];
    }
    let call = |call: &Value| {
        let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
        // The input must be an object, which a call that was cut short is not.
        let input =
            serde_json::from_str(arguments).ok().filter(Value::is_object).unwrap_or(json!({"arguments": arguments}));
        json!({"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input})
    };
    message.parts().map(block).chain(message.tool_calls().iter().map(call)).collect()
}

fn block(part: Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => {
            let source = match image.url.strip_prefix("data:").and_then(|url| url.split_once(";base64,")) {
                Some((media_type, data)) => json!({"type": "base64", "media_type": media_type, "data": data}),
                None => json!({"type": "url", "url": image.url}),
            };
            json!({"type": "image", "source": source})
        }
    }
}

fn tool(tool: &Value) -> Value {
    let Some(mut function) = tool["function"].as_object().cloned() else { return tool.clone() };
    let schema = function.remove("parameters").unwrap_or(json!({"type": "object"}));
    function.insert("input_schema".into(), schema);
    function.into()
}

fn tool_choice(choice: &Value) -> Value {
    match (choice.as_str(), choice.pointer("/function/name")) {
        (Some("required"), _) => json!({"type": "any"}),
        (_, Some(name)) => json!({"type": "tool", "name": name}),
        _ if choice.is_object() => choice.clone(),
        _ => json!({"type": choice}),
    }
}
