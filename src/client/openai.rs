//! OpenAI's completions and chat APIs, streamed.

use std::{borrow::Cow, fmt::Display};

use serde::Deserialize;
use serde_json::json;

use super::{
    Failure, FailureClass,
    failure::error_message,
    protocol::{Choice, Event, Protocol, Request, Usage},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenAi {
    Completions,
    Chat,
}

impl Protocol for OpenAi {
    fn path(&self) -> &'static str {
        match self {
            Self::Completions => "/v1/completions",
            Self::Chat => "/v1/chat/completions",
        }
    }

    fn body(&self, request: &Request<'_>) -> Vec<u8> {
        let mut body = match self {
            Self::Completions => json!({"prompt": request.prompt, "max_tokens": request.output_tokens}),
            Self::Chat => json!({
                "messages": [{"role": "user", "content": request.prompt}],
                "max_completion_tokens": request.output_tokens,
            }),
        };
        body["model"] = request.model.into();
        body["stream"] = true.into();
        body["stream_options"] = json!({"include_usage": true});
        if request.ignore_eos {
            body["ignore_eos"] = true.into();
        }
        body.to_string().into_bytes()
    }

    fn routing_prefix(&self) -> &'static str {
        if *self == Self::Chat { "user" } else { "" }
    }

    fn adds_special_tokens(&self) -> bool {
        *self == Self::Completions
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if data == b"[DONE]" {
            return Ok(Event { done: true, ..Event::default() });
        }
        let malformed = |error: &dyn Display| {
            FailureClass::Malformed.because(format!("{error} in the event {}", String::from_utf8_lossy(data)))
        };
        // Checking the encoding once is cheaper than letting the parser check each string.
        let text = str::from_utf8(data).map_err(|error| malformed(&error))?;
        let chunk: Chunk<'a> = serde_json::from_str(text).map_err(|error| malformed(&error))?;
        if chunk.error.is_some() || chunk.object.as_deref() == Some("error") {
            return Err(FailureClass::StreamError.because(error_message(data)));
        }
        let choice = chunk.choices.into_iter().flatten().next().map(Choice::try_from).transpose()?;
        let usage = chunk.usage.map(|usage| Usage {
            input: usage.prompt_tokens,
            output: usage.completion_tokens,
            cached: usage.prompt_tokens_details.and_then(|details| details.cached_tokens),
        });
        Ok(Event { choice, usage, done: false })
    }
}

/// Serde borrows into a `Cow` only where it is a field's whole type, so `Option<Cow>` would copy.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    object: Option<Text<'a>>,
    choices: Option<Vec<ChunkChoice<'a>>>,
    usage: Option<ChunkUsage>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct ChunkChoice<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    delta: Option<Delta<'a>>,
    finish_reason: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    role: Option<Text<'a>>,
    content: Option<Text<'a>>,
    reasoning: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    function: Option<Function<'a>>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    arguments: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct ChunkUsage {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

impl<'a> TryFrom<ChunkChoice<'a>> for Choice<'a> {
    type Error = Failure;

    fn try_from(choice: ChunkChoice<'a>) -> Result<Self, Failure> {
        let finish_reason = choice.finish_reason.as_deref().unwrap_or_default();
        if matches!(finish_reason, "error" | "abort") {
            return Err(FailureClass::StreamError.because(format!("the reply finished with reason {finish_reason}")));
        }
        let delta = choice.delta.unwrap_or_default();
        let functions = delta.tool_calls.into_iter().flatten().filter_map(|call| call.function);
        // Servers that moved from one name for reasoning to the other send both.
        let parts = [choice.text, delta.reasoning.or(delta.reasoning_content), delta.content].into_iter();
        let parts = parts.chain(functions.flat_map(|function| [function.name, function.arguments])).flatten();
        let text = parts.fold(Cow::Borrowed(""), |text, part| text + part.0);
        Ok(Self { text, names_role: delta.role.is_some(), finishes: !finish_reason.is_empty() })
    }
}
