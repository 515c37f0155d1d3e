//! Triton's generate API, in front of TensorRT-LLM's `ensemble` or `tensorrt_llm_bls` model.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Count, Event, Protocol, Request, Usage},
};
use crate::measure::Failure;

pub struct Triton;

impl Protocol for Triton {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            ends_unmarked: true,
            may_repeat_text: true,
            default_model: Some("ensemble"),
            ..Capabilities::default()
        }
    }

    fn path(&self, model: &str, stream: bool) -> String {
        let escape = |byte: u8| match byte {
            b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let model: String = model.bytes().map(escape).collect();
        format!("/v2/models/{model}/{}", if stream { "generate_stream" } else { "generate" })
    }

    // Triton lets a scalar that the model does not know pass, so one body suits every version.
    fn body(&self, request: &Request<'_>) -> Value {
        let mut body = json!({
            "text_input": request.prompt(),
            "max_tokens": request.output_tokens,
            "stream": request.stream,
            "exclude_input_in_output": true,
            "return_num_input_tokens": true,
            "return_num_output_tokens": true,
        });
        if request.ignore_eos {
            body["min_length"] = request.output_tokens.into();
            body["min_tokens"] = request.output_tokens.into();
        }
        body
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        let chunk = decode(data, |chunk: &Chunk| chunk.error.is_some())?;
        let count = chunk.num_output_tokens.map(Count::New);
        let text = chunk.text_output.filter(|text| !text.is_empty() || count.is_some());
        let usage = chunk.num_input_tokens.map(|input| Usage { input: Some(input), ..Usage::default() });
        Ok(Event {
            choice: text.map(|text| Choice { text: text.0, count, ..Choice::default() }),
            usage,
            ..Event::default()
        })
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    text_output: Option<Text<'a>>,
    num_input_tokens: Option<u32>,
    num_output_tokens: Option<u32>,
    error: Option<IgnoredAny>,
}
