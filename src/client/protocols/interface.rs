//! What each API implements, and the requests and events that are common to them all.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{
    api::MaxTokensField,
    measure::{Failure, FailureClass},
    workload::Message,
};

/// Servers make up their own finish reasons. These are parts of those that mean that a reply was not seen through.
const BAD_ENDINGS: [&str; 17] = [
    "abort",
    "block",
    "cancel",
    "error",
    "fail",
    "filter",
    "guardrail",
    "insufficient",
    "interrupt",
    "malformed",
    "prohibited",
    "recitation",
    "refus",
    "safety",
    "sensitive",
    "timed",
    "timeout",
];

/// One API: how to build a request, and how to read its reply.
pub trait Protocol: Send + Sync {
    fn capabilities(&self) -> Capabilities;

    /// The route, from the server's root.
    fn path(&self, model: &str, stream: bool) -> String;

    fn body(&self, request: &Request<'_>) -> Value;

    /// Reads an event of a stream, or the whole of an unstreamed reply.
    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure>;
}

#[derive(Clone, Copy, Default)]
pub struct Capabilities {
    /// Whether a stream is JSON objects end to end, and not server-sent events.
    pub streams_bare_objects: bool,
    /// Whether nothing but the end of the body marks the end of a stream.
    pub ends_unmarked: bool,
    /// Whether a server can be set up to send all the text so far in each event.
    pub may_repeat_text: bool,
    /// Whether a server cannot be told to go on past the end of a reply.
    pub ends_at_will: bool,
    /// One that every request must have.
    pub header: Option<(&'static str, &'static str)>,
    /// The page that names the server's models.
    pub catalog: Option<&'static str>,
    /// What to call the model if neither the spec nor that page does.
    pub default_model: Option<&'static str>,
}

pub struct Request<'a> {
    pub model: &'a str,
    pub is_adapter: bool,
    pub messages: &'a [Message],
    /// Tools and the like, as OpenAI's chat has them.
    pub options: &'a Map<String, Value>,
    pub output_tokens: u32,
    /// In place of the API's own name for that limit.
    pub max_tokens_field: Option<MaxTokensField>,
    pub ignore_eos: bool,
    pub stream: bool,
}

impl Request<'_> {
    pub fn prompt(&self) -> String {
        Message::joined(self.messages)
    }
}

/// One event of a reply. With no field set, it is a ping.
#[derive(Debug, Default, PartialEq)]
pub struct Event<'a> {
    pub choice: Option<Choice<'a>>,
    pub usage: Option<Usage>,
    /// How many it holds, in the API for them.
    pub embeddings: Option<usize>,
    /// The marker that ends the stream.
    pub done: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Choice<'a> {
    /// Empty while a character is incomplete.
    pub text: Cow<'a, str>,
    /// Reasoning and tool calls: tokens like any other, but no part of a session's history.
    pub aside: Cow<'a, str>,
    pub count: Option<Count>,
    pub names_role: bool,
    pub finishes: bool,
    /// Whether it says that a limit on length ended the reply, and not the model.
    pub is_at_limit: bool,
}

/// The tokens of an event, from a server that says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    New(u32),
    SoFar(u32),
}

/// The server's own counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<u32>,
    /// With any reasoning.
    pub output: Option<u32>,
    pub cached: Option<u32>,
    pub reasoning: Option<u32>,
}

pub fn check_finish_reason(reason: &str) -> Result<(), Failure> {
    let lowercase = reason.to_lowercase();
    match BAD_ENDINGS.iter().any(|ending| lowercase.contains(ending)) {
        true => Err(FailureClass::StreamError.because(format!("the reply finished with reason {reason}"))),
        false => Ok(()),
    }
}
