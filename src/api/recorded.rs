//! The workloads that come from a file.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{FileSource, Length, MAX_TOKENS, Span, TimeUnit, rule, yes};

/// Prompts from ShareGPT's JSON, or from JSON lines or a table of prompts or messages.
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
}

/// A trace in the format of Mooncake, Bailian, Azure or BurstGPT.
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
    /// The tokens that each of the `hash_ids` stands for. Default: 512, or 16 for Bailian.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub block_tokens: Option<u32>,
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
