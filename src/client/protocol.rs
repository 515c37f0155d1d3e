//! What differs between model servers' APIs.

use std::borrow::Cow;

use super::Failure;

/// One API: how to build a request, and how to read an event of its reply.
pub trait Protocol: Send + Sync {
    /// The route, from the server's root.
    fn path(&self) -> &'static str;

    fn body(&self, request: &Request<'_>) -> Vec<u8>;

    /// What the gateway puts before the prompt when it measures and hashes a request.
    fn routing_prefix(&self) -> &'static str;

    /// Whether the server adds the tokenizer's special tokens to the prompt as we send it.
    fn adds_special_tokens(&self) -> bool;

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure>;
}

pub struct Request<'a> {
    pub model: &'a str,
    pub prompt: &'a str,
    pub output_tokens: u32,
    pub ignore_eos: bool,
}

/// One event of a streamed reply. With no field set, it is a ping.
#[derive(Default)]
pub struct Event<'a> {
    pub choice: Option<Choice<'a>>,
    pub usage: Option<Usage>,
    /// The marker that ends the stream.
    pub done: bool,
}

pub struct Choice<'a> {
    /// Content, reasoning and tool calls alike. Empty while a character is incomplete.
    pub text: Cow<'a, str>,
    pub names_role: bool,
    pub finishes: bool,
}

/// The server's own counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub input: Option<u32>,
    pub output: Option<u32>,
    pub cached: Option<u32>,
}
