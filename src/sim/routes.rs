//! The routes that make replies and embeddings.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json,
    body::{Body, Bytes},
    extract::State,
    http::{Method, StatusCode, Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures::{Stream, StreamExt, future::join_all};
use serde_json::{Value, json};

use super::{
    prefix_cache::Prompt,
    reply::{Api, Reply},
    request::{required_tool, words},
    server::{Server, Token},
};
use crate::client::SIMULATOR_MARK;

const DEFAULT_MAX_TOKENS: u64 = 16;
/// Two floats, 0 and 1, and the same in base64.
const EMBEDDING: ([f32; 2], &str) = ([0.0, 1.0], "AAAAAAAAgD8=");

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

/// An API is known by the end of its path, so that a manifest with a `target.path` runs here too.
pub async fn answer(
    State(server): State<Arc<Server>>,
    method: Method,
    uri: Uri,
    body: Bytes,
) -> Result<Response, Refusal> {
    let ends = [
        ("/chat/completions", Some(Api::Chat)),
        ("/completions", Some(Api::Completions)),
        ("/responses", Some(Api::Responses)),
        ("/messages", Some(Api::Messages)),
        ("/embeddings", None),
    ];
    // A URL that holds a route of its own is a mistake that a real server would not let pass.
    let is_route =
        |(end, _): &(&str, _)| uri.path().strip_suffix(end).is_some_and(|start| start.matches("/v1").count() < 2);
    let route = ends.into_iter().find(is_route).filter(|_| method == Method::POST);
    let (_, api) = route.ok_or(Refusal(StatusCode::NOT_FOUND, "no such route".into()))?;
    let body: Value = serde_json::from_slice(&body).map_err(bad_request)?;
    let model = body["model"].as_str().ok_or_else(|| bad_request("model is missing"))?;
    if !server.settings.serves(model) {
        return Err(Refusal(StatusCode::NOT_FOUND, format!("no model is named {model}")));
    }
    match api {
        Some(api) => complete(&server, api, model, &body).await,
        None => embed(&server, model, &body).await,
    }
}

async fn complete(server: &Server, api: Api, model: &str, body: &Value) -> Result<Response, Refusal> {
    let limit =
        ["max_completion_tokens", "max_output_tokens", "max_tokens"].iter().find_map(|name| body[name].as_u64());
    let output = limit.unwrap_or(DEFAULT_MAX_TOKENS).try_into().unwrap_or(u32::MAX);
    if output == 0 {
        return Err(bad_request("a reply must have 1 token or more"));
    }
    let (input, tokens) = submit(server, model, body, output)?;
    let (model, tool) = (model.to_owned(), required_tool(body).map(String::from));
    let reply = Reply { api, model, tool, input, output, with_usage: body["stream_options"]["include_usage"] == true };
    if body["stream"] != true {
        let cached = tokens.fold(0, async |_, token| token.cached_tokens).await;
        return Ok(Json(reply.whole(cached)).into_response());
    }
    let events = tokens.enumerate().map(move |(index, token)| Ok::<_, Infallible>(reply.events(index == 0, token)));
    Ok(([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response())
}

async fn embed(server: &Server, model: &str, body: &Value) -> Result<Response, Refusal> {
    let inputs = body["input"].as_array().map_or(std::slice::from_ref(&body["input"]), Vec::as_slice);
    let submitted = inputs.iter().map(|input| submit(server, model, &json!({"input": input}), 0));
    let (counts, passes): (Vec<_>, Vec<_>) = submitted.collect::<Result<_, _>>()?;
    join_all(passes.into_iter().map(StreamExt::count)).await;
    let embedding = if body["encoding_format"] == "base64" { json!(EMBEDDING.1) } else { json!(EMBEDDING.0) };
    let data = (0..inputs.len()).map(|index| json!({"object": "embedding", "index": index, "embedding": embedding}));
    let tokens: u64 = counts.into_iter().map(u64::from).sum();
    let reply = json!({
        "object": "list", "model": model, "system_fingerprint": SIMULATOR_MARK, "data": Value::from_iter(data),
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    });
    Ok(Json(reply).into_response())
}

/// Gives the length of the prompt, and the reply's tokens.
fn submit(
    server: &Server,
    model: &str,
    body: &Value,
    output: u32,
) -> Result<(u32, impl Stream<Item = Token> + use<>), Refusal> {
    let (prompt, context) = (Prompt::new(model, &words(body)), server.settings.kv_cache_tokens);
    let input = prompt.tokens;
    if input == 0 || input.saturating_add(output.max(1)) > context {
        let message =
            format!("{input} input and {output} output tokens: each must be 1 or more, and both at most {context}");
        return Err(bad_request(message));
    }
    let mut tokens = server.submit(prompt, output);
    Ok((input, futures::stream::poll_fn(move |context| tokens.poll_recv(context))))
}

fn bad_request(cause: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, cause.to_string())
}
