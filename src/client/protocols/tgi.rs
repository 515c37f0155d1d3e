//! Hugging Face's Text Generation Inference. It cannot be told to go on past the end of a reply.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Count, Event, Protocol, Request, Usage, check_finish_reason},
};
use crate::measure::Failure;

pub struct Tgi;

impl Protocol for Tgi {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            ends_at_will: true,
            catalog: Some("/info"),
            default_model: Some("default"),
            ..Capabilities::default()
        }
    }

    fn path(&self, _: &str, stream: bool) -> String {
        if stream { "/generate_stream" } else { "/generate" }.into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let mut parameters = json!({"max_new_tokens": request.output_tokens, "details": true});
        if request.is_adapter {
            parameters["adapter_id"] = request.model.into();
        }
        json!({"inputs": request.prompt(), "parameters": parameters})
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        let Chunk { token, generated_text, details, .. } = decode(data, |chunk: &Chunk| chunk.error.is_some())?;
        details.iter().flat_map(|details| &details.finish_reason).try_for_each(|reason| check_finish_reason(reason))?;
        let finishes = generated_text.is_some() || details.is_some();
        let choice = match token {
            Some(Token { special: true, .. }) => Some(Choice { count: Some(Count::New(1)), ..Choice::default() }),
            Some(Token { text, .. }) => Some(Choice { text: text.0, count: Some(Count::New(1)), ..Choice::default() }),
            None => generated_text.map(|text| Choice { text: text.0, ..Choice::default() }),
        };
        let usage = details.map(|details| Usage {
            input: details.input_length,
            output: details.generated_tokens,
            ..Usage::default()
        });
        Ok(Event {
            choice: choice.map(|choice| Choice { finishes, ..choice }),
            usage,
            done: finishes,
            ..Event::default()
        })
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    token: Option<Token<'a>>,
    generated_text: Option<Text<'a>>,
    details: Option<Details>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Token<'a> {
    #[serde(borrow)]
    text: Text<'a>,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
struct Details {
    finish_reason: Option<String>,
    generated_tokens: Option<u32>,
    input_length: Option<u32>,
}
