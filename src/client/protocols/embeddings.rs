//! OpenAI's embeddings API. It does not stream, and its reply has no tokens.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::decode_any_size,
    interface::{Capabilities, Event, Protocol, Request, Usage},
};
use crate::measure::Failure;

pub struct Embeddings;

impl Protocol for Embeddings {
    fn capabilities(&self) -> Capabilities {
        Capabilities { catalog: Some("/v1/models"), ..Capabilities::default() }
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/v1/embeddings".into()
    }

    // OpenAI's own clients ask for base64 too, which is far cheaper to write and to read than floats.
    fn body(&self, request: &Request<'_>) -> Value {
        let input = match request.messages {
            [only] => json!(only.content),
            batch => batch.iter().map(|message| message.content.as_str()).collect(),
        };
        json!({"model": request.model, "input": input, "encoding_format": "base64"})
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        let reply =
            decode_any_size(data, |reply: &Reply| reply.error.is_some() || reply.object.as_deref() == Some("error"))?;
        let input = reply.usage.and_then(|usage| usage.prompt_tokens.or(usage.total_tokens));
        Ok(Event {
            embeddings: Some(reply.data.iter().flatten().filter(|item| item.embedding.is_some()).count()),
            usage: Some(Usage { input, ..Usage::default() }),
            ..Event::default()
        })
    }
}

#[derive(Deserialize)]
struct Reply {
    object: Option<String>,
    data: Option<Vec<Item>>,
    usage: Option<ReplyUsage>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Item {
    embedding: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ReplyUsage {
    prompt_tokens: Option<u32>,
    total_tokens: Option<u32>,
}
