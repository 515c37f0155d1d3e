//! SGLang's native API.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    decode::{Text, decode},
    interface::{Capabilities, Choice, Count, Event, Protocol, Request, Usage, check_finish_reason},
};
use crate::measure::{Failure, FailureClass};

pub struct SgLang;

impl Protocol for SgLang {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            may_repeat_text: true,
            catalog: Some("/v1/models"),
            default_model: Some("default"),
            ..Capabilities::default()
        }
    }

    fn path(&self, _: &str, _: bool) -> String {
        "/generate".into()
    }

    fn body(&self, request: &Request<'_>) -> Value {
        let sampling = json!({"max_new_tokens": request.output_tokens});
        let mut body = json!({"text": request.prompt(), "sampling_params": sampling, "stream": request.stream});
        if request.ignore_eos {
            body["sampling_params"]["ignore_eos"] = true.into();
        }
        if request.is_adapter {
            body["lora_path"] = request.model.into();
        }
        body
    }

    fn parse<'a>(&self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if data == b"[DONE]" {
            return Ok(Event { done: true, ..Event::default() });
        }
        let is_error = |chunk: &Chunk| chunk.error.is_some() || chunk.object.as_deref() == Some("error");
        let Chunk { text, meta_info: meta, .. } = decode(data, is_error)?;
        if meta.finish_reason["type"] == "abort" {
            let cause = meta.finish_reason["message"].as_str().unwrap_or_default();
            return Err(FailureClass::StreamError.because(format!("the reply was aborted: {cause}")));
        }
        meta.finish_reason["type"].as_str().map_or(Ok(()), check_finish_reason)?;
        let (count, finishes) = (meta.completion_tokens.map(Count::SoFar), !meta.finish_reason.is_null());
        let is_at_limit = meta.finish_reason["type"] == "length";
        let choice = text.map(|text| Choice { text: text.0, count, finishes, is_at_limit, ..Choice::default() });
        let usage = Usage {
            input: meta.prompt_tokens,
            output: meta.completion_tokens,
            cached: meta.cached_tokens,
            reasoning: None,
        };
        Ok(Event { choice, usage: Some(usage), ..Event::default() })
    }
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    #[serde(default)]
    meta_info: Meta,
    object: Option<Text<'a>>,
    error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    prompt_tokens: Option<u32>,
    completion_tokens: Option<u32>,
    cached_tokens: Option<u32>,
    finish_reason: Value,
}
