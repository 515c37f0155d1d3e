//! The workloads that come from a file.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{FileSource, Length, MAX_TOKENS, Span, TimeUnit, rule, yes};

/// Prompts or whole requests, in JSON, Parquet or a table.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "!has(self.minInputTokens) || !has(self.maxInputTokens) || self.minInputTokens <= self.maxInputTokens",
    "minInputTokens must not be over maxInputTokens",
))]
#[x_kube(validation = rule(
    "!has(self.minOutputTokens) || !has(self.maxOutputTokens) || self.minOutputTokens <= self.maxOutputTokens",
    "minOutputTokens must not be over maxOutputTokens",
))]
#[x_kube(validation = rule(
    "!has(self.outputTokens) || !(has(self.minOutputTokens) || has(self.maxOutputTokens))",
    "outputTokens has a min and max of its own, so leave out minOutputTokens and maxOutputTokens",
))]
#[non_exhaustive]
pub struct DatasetWorkload {
    pub file: FileSource,
    /// Whether rows are sent in shuffled order, or in the file's.
    #[serde(default = "yes")]
    pub shuffle: bool,
    /// Leaves out rows with a shorter prompt.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub min_input_tokens: Option<u32>,
    /// Leaves out rows with a longer prompt.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub max_input_tokens: Option<u32>,
    /// Leaves out rows with a shorter reply.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub min_output_tokens: Option<u32>,
    /// Leaves out rows with a longer reply. Where a row has none, the model may write this much, or by default 1024.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub max_output_tokens: Option<u32>,
    /// The length of a reply, in place of the rows' own.
    pub output_tokens: Option<Length>,
    pub columns: Option<Columns>,
}

/// Your own log, or a trace in the format of Weka, OpenTelemetry, Mooncake, Bailian, Azure or BurstGPT.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TraceWorkload {
    pub file: FileSource,
    /// How many times faster than recorded to replay it. Default: 1.
    #[schemars(range(min = 0.001, max = 1_000_000))]
    pub speed: Option<f64>,
    /// The part to replay. Default: all.
    pub window: Option<Window>,
    /// The unit of times that are plain numbers. Default: `ms` for Mooncake and `s` for Bailian and BurstGPT.
    pub time_unit: Option<TimeUnit>,
    /// The tokens that each of the `hash_ids` stands for. Default: 512, 16 for Bailian, and the file's own for Weka.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub block_tokens: Option<u32>,
    pub columns: Option<Columns>,
    /// How many conversations to replay, from the earliest. Default: all.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub conversations: Option<u32>,
    /// How many conversations run at a time, in place of their recorded starts.
    #[schemars(range(min = 1, max = 100_000))]
    pub concurrency: Option<u32>,
    /// The longest pause between a reply and the next turn, before `speed` applies. Default: as recorded.
    pub max_pause: Option<Span>,
}

/// The file's own names for its fields. A dot leads into an object, as in `stats.tokens_out`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Columns {
    /// When the request was sent.
    #[schemars(length(min = 1, max = 256))]
    pub timestamp: Option<String>,
    /// The user's text.
    #[schemars(length(min = 1, max = 256))]
    pub prompt: Option<String>,
    /// A list of messages.
    #[schemars(length(min = 1, max = 256))]
    pub messages: Option<String>,
    /// The system message.
    #[schemars(length(min = 1, max = 256))]
    pub system: Option<String>,
    /// The tools that the model may call.
    #[schemars(length(min = 1, max = 256))]
    pub tools: Option<String>,
    /// An image, or a list of them.
    #[schemars(length(min = 1, max = 256))]
    pub images: Option<String>,
    /// The text of the reply.
    #[schemars(length(min = 1, max = 256))]
    pub reply: Option<String>,
    /// The length of the prompt.
    #[schemars(length(min = 1, max = 256))]
    pub input_tokens: Option<String>,
    /// The length of the reply.
    #[schemars(length(min = 1, max = 256))]
    pub output_tokens: Option<String>,
    /// The model that the request named.
    #[schemars(length(min = 1, max = 256))]
    pub model: Option<String>,
    /// The conversation. Its requests then wait for each other's replies.
    #[schemars(length(min = 1, max = 256))]
    pub session: Option<String>,
}

/// A part of a trace, in its own time from its earliest row.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = rule(
    "!has(self.start) || !has(self.end) || duration(self.start) < duration(self.end)",
    "start must be before end",
))]
#[non_exhaustive]
pub struct Window {
    /// Rows from this time on are replayed.
    pub start: Option<Span>,
    /// Rows from this time on are not.
    pub end: Option<Span>,
}
