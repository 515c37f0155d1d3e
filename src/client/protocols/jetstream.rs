//! JetStream's two HTTP APIs. Neither names a model, or can be told to go on past the end of a reply.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Count, Event, Protocol, Request},
};
use crate::measure::Failure;

/// The HTTP server that GKE's deployments put in front of JetStream.
pub struct Wrapper;

/// JetStream's own.
pub struct Native;

impl Protocol for Wrapper {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            streams_bare_objects: true,
            ends_unmarked: true,
            ends_at_will: true,
            default_model: Some("default"),
            ..Capabilities::default()
        }
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/generate".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        json!({"prompt": request.prompt(), "max_tokens": request.output_tokens, "stream": request.stream})
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        let chunk = decode(data, Chunk::is_error)?;
        let done = chunk.response.is_some();
        let text = chunk.text.or(chunk.response).filter(|text| !text.is_empty());
        Ok(Event { choice: text.map(|text| Choice { text: text.0, ..Choice::default() }), done, ..Event::default() })
    }
}

impl Protocol for Native {
    fn capabilities(&self) -> Capabilities {
        Wrapper.capabilities()
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/v1/generate".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        json!({"text_content": {"text": request.prompt()}, "max_tokens": request.output_tokens})
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        let sample =
            decode(data, Chunk::is_error)?.stream_content.and_then(|content| content.samples.into_iter().next());
        let choice = sample.map(|sample| Choice {
            text: sample.text.map(|text| text.0).unwrap_or_default(),
            count: Some(Count::New(sample.token_ids.len() as u32)),
            ..Choice::default()
        });
        Ok(Event { choice, ..Event::default() })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    response: Option<Text<'a>>,
    stream_content: Option<Content<'a>>,
    error: Option<IgnoredAny>,
    detail: Option<IgnoredAny>,
}

impl Chunk<'_> {
    fn is_error(&self) -> bool {
        self.error.is_some() || self.detail.is_some()
    }
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow, default)]
    samples: Vec<Sample<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sample<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    #[serde(default)]
    token_ids: Vec<IgnoredAny>,
}
