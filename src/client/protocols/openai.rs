//! OpenAI's completions and chat APIs.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    content::Content,
    decode::{First, Text, decode},
    interface::{Capabilities, Choice, Event, Protocol, Request, Usage, check_finish_reason},
};
use crate::{
    api::MaxTokensField,
    measure::Failure,
    workload::{Message, Part},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenAi {
    Completions,
    Chat,
}

impl Protocol for OpenAi {
    fn capabilities(&self) -> Capabilities {
        Capabilities { catalog: Some("/v1/models"), ..Capabilities::default() }
    }

    fn path(&self, _: &str, _: bool) -> String {
        if *self == Self::Chat { "/v1/chat/completions" } else { "/v1/completions" }.into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let (mut body, usual_field) = match self {
            Self::Completions => (json!({"prompt": request.prompt()}), MaxTokensField::MaxTokens),
            Self::Chat => (chat(request), MaxTokensField::MaxCompletionTokens),
        };
        // Never both: to TGI they are one field, given twice.
        let limit = match request.max_tokens_field.unwrap_or(usual_field) {
            MaxTokensField::MaxTokens => "max_tokens",
            MaxTokensField::MaxCompletionTokens => "max_completion_tokens",
        };
        body[limit] = request.output_tokens.into();
        body["model"] = request.model.into();
        body["stream"] = request.stream.into();
        if request.stream {
            body["stream_options"] = json!({"include_usage": true});
        }
        if request.ignore_eos {
            body["ignore_eos"] = true.into();
        }
        body
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if data == b"[DONE]" {
            return Ok(Event { done: true, ..Event::default() });
        }
        let chunk = decode(data, |chunk: &Chunk| chunk.error.is_some() || chunk.object.as_deref() == Some("error"))?;
        let choice = chunk.choices.and_then(|first| first.0).map(Choice::try_from).transpose()?;
        Ok(Event { choice, usage: chunk.usage.map(|usage| Usage::from(*usage)), ..Event::default() })
    }
}

fn chat(request: &Request<'_>) -> Value {
    let part = |part: Part<'_>| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": image}),
    };
    let message = |message: &Message| {
        let mut fields = Value::from(message.fields.clone());
        fields["role"] = <&str>::from(message.role).into();
        fields["content"] = if message.has_only_calls() { Value::Null } else { message.content_as(part) };
        fields
    };
    let mut body = Value::from(request.options.clone());
    body["messages"] = request.messages.iter().map(message).collect();
    body
}

/// Its large parts are boxed, since the parser moves it some twenty times.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    object: Option<Text<'a>>,
    choices: Option<First<ChunkChoice<'a>>>,
    usage: Option<Box<ChunkUsage>>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct ChunkChoice<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    delta: Option<Box<Delta<'a>>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<Text<'a>>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    role: Option<Text<'a>>,
    content: Option<Content<'a>>,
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
    total_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
    prompt_tokens_details: Option<PromptDetails>,
    completion_tokens_details: Option<CompletionDetails>,
}

#[derive(Deserialize)]
struct CompletionDetails {
    reasoning_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct PromptDetails {
    cached_tokens: Option<u32>,
}

impl From<ChunkUsage> for Usage {
    /// Some servers count reasoning apart from the completion, and some of those show it only in the total.
    fn from(usage: ChunkUsage) -> Self {
        let (input, completion) = (usage.prompt_tokens, usage.completion_tokens);
        let cached = usage.prompt_tokens_details.and_then(|details| details.cached_tokens);
        let reasoning = usage.completion_tokens_details.and_then(|it| it.reasoning_tokens).or(usage.reasoning_tokens);
        let rest_of_total = || usage.total_tokens?.checked_sub(input?)?.checked_sub(completion?);
        let apart = match rest_of_total().filter(|rest| *rest > 0) {
            Some(rest) if Some(rest) == reasoning || Some(rest) != cached => Some(rest),
            _ => reasoning.filter(|reasoning| Some(*reasoning) > completion),
        };
        let output = completion.map(|completion| completion.saturating_add(apart.unwrap_or(0)));
        Self { input, output, cached, reasoning: apart.or(reasoning) }
    }
}

impl<'a> TryFrom<ChunkChoice<'a>> for Choice<'a> {
    type Error = Failure;

    fn try_from(choice: ChunkChoice<'a>) -> Result<Self, Failure> {
        let finish_reason = choice.finish_reason.as_deref().filter(|reason| !reason.is_empty());
        finish_reason.map_or(Ok(()), check_finish_reason)?;
        let delta = choice.delta.or(choice.message).map(|delta| *delta).unwrap_or_default();
        let functions = delta.tool_calls.into_iter().flatten().filter_map(|call| call.function);
        // Servers that moved from one name for reasoning to the other send both.
        let reasoning = delta.reasoning.or(delta.reasoning_content);
        let asides =
            reasoning.into_iter().chain(functions.flat_map(|function| [function.name, function.arguments]).flatten());
        let Content { text, thinking } = delta.content.unwrap_or_default();
        Ok(Self {
            text: choice.text.map(|text| text.0).unwrap_or_default() + text,
            aside: asides.fold(Cow::Owned(thinking), |all, aside| all + aside.0),
            count: None,
            names_role: delta.role.is_some(),
            finishes: finish_reason.is_some(),
            is_at_limit: finish_reason == Some("length"),
        })
    }
}
