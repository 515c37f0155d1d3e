//! OpenAI's routes, in vLLM's wire format. A word counts as a token.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json,
    body::{Body, Bytes},
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    prefix_cache::Prompt,
    server::{Server, Token},
};
use crate::client::SIMULATOR_MARK;

const DEFAULT_MAX_TOKENS: u32 = 16;
const WORD: &str = " sim";

#[derive(Deserialize)]
struct Request {
    model: String,
    prompt: Option<String>,
    #[serde(default)]
    messages: Vec<Message>,
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    stream_options: Value,
}

#[derive(Deserialize)]
struct Message {
    content: String,
}

pub struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": {"message": self.1, "code": self.0.as_u16()}}))).into_response()
    }
}

pub async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    let names = &server.settings.models;
    let names = names.iter().map(String::as_str).chain(names.is_empty().then_some("sim"));
    let model = |id| json!({"id": id, "object": "model", "max_model_len": server.settings.kv_cache_tokens});
    Json(json!({"object": "list", "data": names.map(model).collect::<Vec<_>>()}))
}

pub async fn complete<const CHAT: bool>(State(server): State<Arc<Server>>, body: Bytes) -> Result<Response, Refusal> {
    let bad_request = |message| Refusal(StatusCode::BAD_REQUEST, message);
    let request: Request = serde_json::from_slice(&body).map_err(|error| bad_request(error.to_string()))?;
    if !server.settings.serves(&request.model) {
        return Err(Refusal(StatusCode::NOT_FOUND, format!("no model is named {}", request.model)));
    }
    let texts = request.prompt.iter().chain(request.messages.iter().map(|message| &message.content));
    let words: Vec<_> = texts.flat_map(|text| text.split_whitespace()).collect();
    let (input, output) =
        (words.len() as u32, request.max_completion_tokens.or(request.max_tokens).unwrap_or(DEFAULT_MAX_TOKENS));
    let context = server.settings.kv_cache_tokens;
    if input == 0 || output == 0 || input.saturating_add(output) > context {
        return Err(bad_request(format!(
            "{input} input and {output} output tokens: each must be 1 or more, and both at most {context}"
        )));
    }

    let mut tokens = server.submit(Prompt::new(&request.model, &words), output);
    let tokens = futures::stream::poll_fn(move |context| tokens.poll_recv(context));
    let reply = Reply { chat: CHAT, model: request.model, input, output };
    if !request.stream {
        let cached = tokens.fold(0, async |_, token| token.cached_tokens).await;
        return Ok(Json(reply.whole(cached)).into_response());
    }
    let with_usage = request.stream_options["include_usage"] == true;
    let events =
        tokens.enumerate().map(move |(index, token)| Ok::<_, Infallible>(reply.events(index == 0, token, with_usage)));
    Ok(([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response())
}

struct Reply {
    chat: bool,
    model: String,
    input: u32,
    output: u32,
}

impl Reply {
    fn whole(&self, cached: u32) -> Value {
        let text = WORD.repeat(self.output as usize);
        let (object, mut choice) = match self.chat {
            true => ("chat.completion", json!({"index": 0, "message": {"role": "assistant", "content": text}})),
            false => ("text_completion", json!({"index": 0, "text": text})),
        };
        choice["finish_reason"] = "length".into();
        json!({
            "id": "sim", "object": object, "model": self.model, "system_fingerprint": SIMULATOR_MARK,
            "choices": [choice], "usage": self.usage(cached),
        })
    }

    fn events(&self, first: bool, token: Token, with_usage: bool) -> String {
        let object = if self.chat { "chat.completion.chunk" } else { "text_completion" };
        let chunk = |choices: Value| json!({"id": "sim", "object": object, "model": self.model, "choices": choices});
        let finish_reason = token.last.then_some("length");
        let mut chunks = Vec::new();
        if self.chat && first {
            chunks.push(chunk(
                json!([{"index": 0, "delta": {"role": "assistant", "content": ""}, "finish_reason": null}]),
            ));
        }
        chunks.push(chunk(match self.chat {
            true => json!([{"index": 0, "delta": {"content": WORD}, "finish_reason": finish_reason}]),
            false => json!([{"index": 0, "text": WORD, "finish_reason": finish_reason}]),
        }));
        if first {
            chunks[0]["system_fingerprint"] = SIMULATOR_MARK.into();
        }
        if token.last && with_usage {
            let mut usage = chunk(json!([]));
            usage["usage"] = self.usage(token.cached_tokens);
            chunks.push(usage);
        }
        let data = chunks.iter().map(Value::to_string).chain(token.last.then(|| "[DONE]".to_owned()));
        data.map(|data| format!("data: {data}\n\n")).collect()
    }

    fn usage(&self, cached: u32) -> Value {
        json!({
            "prompt_tokens": self.input,
            "completion_tokens": self.output,
            "total_tokens": self.input + self.output,
            "prompt_tokens_details": {"cached_tokens": cached},
        })
    }
}
