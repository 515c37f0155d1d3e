//! A reply in each API, in vLLM's wire format.

use serde_json::{Value, json};

use super::server::Token;
use crate::client::SIMULATOR_MARK;

const WORD: &str = " sim";

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Completions,
    Chat,
    Responses,
    Messages,
}

pub struct Reply {
    pub api: Api,
    pub model: String,
    /// Its tokens are then the arguments of a call.
    pub tool: Option<String>,
    pub input: u32,
    pub output: u32,
    /// Whether a stream of completions or chat ends in its usage.
    pub with_usage: bool,
}

impl Reply {
    pub fn whole(&self, cached: u32) -> Value {
        let text = WORD.repeat(self.output as usize);
        let choice = |name: &str, said: Value| json!([{"index": 0, name: said, "finish_reason": "length"}]);
        let mut reply = match self.api {
            Api::Completions => json!({"object": "text_completion", "choices": choice("text", text.into())}),
            Api::Chat => {
                let mut message = self.said(&text, true);
                message["role"] = "assistant".into();
                json!({"object": "chat.completion", "choices": choice("message", message)})
            }
            Api::Responses => json!({
                "object": "response", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"},
                "output": [self.item(&text)],
            }),
            Api::Messages => {
                json!({"type": "message", "role": "assistant", "content": [self.block(&text)], "stop_reason": "max_tokens"})
            }
        };
        (reply["id"], reply["model"]) = ("sim".into(), self.model.as_str().into());
        (reply["system_fingerprint"], reply["usage"]) = (SIMULATOR_MARK.into(), self.usage(cached));
        reply
    }

    /// Those that `token` brings.
    pub fn events(&self, first: bool, token: Token) -> String {
        let mut events = match self.api {
            Api::Completions | Api::Chat => self.chunks(first, token),
            Api::Responses => self.response_events(first, token),
            Api::Messages => self.message_events(first, token),
        };
        if first {
            events[0]["system_fingerprint"] = SIMULATOR_MARK.into();
        }
        let framed = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let is_marked = token.last && matches!(self.api, Api::Completions | Api::Chat);
        events.iter().map(framed).chain(is_marked.then(|| "data: [DONE]\n\n".into())).collect()
    }

    fn chunks(&self, first: bool, token: Token) -> Vec<Value> {
        let is_chat = self.api == Api::Chat;
        let object = if is_chat { "chat.completion.chunk" } else { "text_completion" };
        let chunk = |choices: Value| json!({"id": "sim", "object": object, "model": self.model, "choices": choices});
        let choice = |name: &str, said: Value, is_last: bool| {
            chunk(json!([{"index": 0, name: said, "finish_reason": is_last.then_some("length")}]))
        };
        let role = (is_chat && first).then(|| choice("delta", json!({"role": "assistant", "content": ""}), false));
        let (name, said) = if is_chat { ("delta", self.said(WORD, first)) } else { ("text", WORD.into()) };
        let usage = (token.last && self.with_usage).then(|| {
            let mut usage = chunk(json!([]));
            usage["usage"] = self.usage(token.cached_tokens);
            usage
        });
        role.into_iter().chain([choice(name, said, token.last)]).chain(usage).collect()
    }

    fn response_events(&self, first: bool, token: Token) -> Vec<Value> {
        let mut events = Vec::new();
        if first {
            events.push(json!({"type": "response.created", "response": {"id": "sim", "status": "in_progress"}}));
            events.push(json!({"type": "response.output_item.added", "output_index": 0, "item": self.item("")}));
        }
        let kind = if self.tool.is_some() { "function_call_arguments" } else { "output_text" };
        events.push(json!({"type": format!("response.{kind}.delta"), "output_index": 0, "delta": WORD}));
        events.extend(
            token.last.then(|| json!({"type": "response.incomplete", "response": self.whole(token.cached_tokens)})),
        );
        events
    }

    fn message_events(&self, first: bool, token: Token) -> Vec<Value> {
        let mut events = Vec::new();
        if first {
            let usage = json!({"input_tokens": self.input, "output_tokens": 0});
            events
                .push(json!({"type": "message_start", "message": {"id": "sim", "model": self.model, "usage": usage}}));
            events.push(json!({"type": "content_block_start", "index": 0, "content_block": self.block("")}));
        }
        let delta = match self.tool {
            Some(_) => json!({"type": "input_json_delta", "partial_json": WORD}),
            None => json!({"type": "text_delta", "text": WORD}),
        };
        events.push(json!({"type": "content_block_delta", "index": 0, "delta": delta}));
        if token.last {
            let usage = self.usage(token.cached_tokens);
            events.push(json!({"type": "content_block_stop", "index": 0}));
            events.push(json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}, "usage": usage}));
            events.push(json!({"type": "message_stop"}));
        }
        events
    }

    /// In chat.
    fn said(&self, text: &str, opens: bool) -> Value {
        match &self.tool {
            Some(name) if opens => {
                json!({"tool_calls": [{"index": 0, "id": "sim", "type": "function", "function": {"name": name, "arguments": text}}]})
            }
            Some(_) => json!({"tool_calls": [{"index": 0, "function": {"arguments": text}}]}),
            None => json!({"content": text}),
        }
    }

    /// In Responses.
    fn item(&self, text: &str) -> Value {
        match &self.tool {
            Some(name) => json!({"type": "function_call", "call_id": "sim", "name": name, "arguments": text}),
            None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
        }
    }

    /// In Messages.
    fn block(&self, text: &str) -> Value {
        match &self.tool {
            Some(name) => json!({"type": "tool_use", "id": "sim", "name": name, "input": {}}),
            None => json!({"type": "text", "text": text}),
        }
    }

    fn usage(&self, cached: u32) -> Value {
        let Self { input, output, .. } = *self;
        match self.api {
            Api::Completions | Api::Chat => json!({
                "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
                "prompt_tokens_details": {"cached_tokens": cached},
            }),
            Api::Responses => json!({
                "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
                "input_tokens_details": {"cached_tokens": cached},
            }),
            Api::Messages => {
                json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": output})
            }
        }
    }
}
