//! What differs between model servers' APIs.

mod anthropic;
mod content;
mod decode;
mod embeddings;
mod interface;
mod jetstream;
mod openai;
mod responses;
mod sglang;
mod template;
#[cfg(test)]
mod tests;
mod tgi;
mod triton;

pub use interface::{Choice, Count, Event, Protocol, Request, Usage};
pub use template::Template;

use crate::api;

pub fn protocol(name: api::Protocol) -> &'static dyn Protocol {
    match name {
        api::Protocol::OpenAICompletions => &openai::OpenAi::Completions,
        api::Protocol::OpenAIChat => &openai::OpenAi::Chat,
        api::Protocol::JetStream => &jetstream::Wrapper,
        api::Protocol::JetStreamV1 => &jetstream::Native,
        api::Protocol::Tgi => &tgi::Tgi,
        api::Protocol::Triton => &triton::Triton,
        api::Protocol::SgLang => &sglang::SgLang,
        api::Protocol::OpenAIResponses => &responses::Responses,
        api::Protocol::AnthropicMessages => &anthropic::Messages,
        api::Protocol::OpenAIEmbeddings => &embeddings::Embeddings,
    }
}
