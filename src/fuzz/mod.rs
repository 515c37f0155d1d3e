//! Each parser that we wrote, as a function that panics if some bytes break it. `make fuzz` searches for such bytes.

mod files;
mod replies;
#[cfg(test)]
mod tests;

use crate::api::Protocol::*;

/// By the name of its folder of seeds, in `tests/fixtures/fuzz`.
pub fn parser(name: &str) -> Option<fn(&[u8])> {
    Some(match name {
        "http" => replies::http,
        "sse" => replies::events,
        "openai" => |body| replies::reply(&[OpenAIChat, OpenAICompletions], body),
        "responses" => |body| replies::reply(&[OpenAIResponses], body),
        "anthropic" => |body| replies::reply(&[AnthropicMessages], body),
        "embeddings" => |body| replies::reply(&[OpenAIEmbeddings], body),
        "jetstream" => |body| replies::reply(&[JetStream, JetStreamV1], body),
        "sglang" => |body| replies::reply(&[SgLang], body),
        "tgi" => |body| replies::reply(&[Tgi], body),
        "triton" => |body| replies::reply(&[Triton], body),
        "metrics" => replies::metrics,
        "tables" => files::table,
        "datasets" => |file| files::workload("dataset", file),
        "traces" => |file| files::workload("trace", file),
        "model" => files::model,
        "engine" => files::engine,
        _ => return None,
    })
}
