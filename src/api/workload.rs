//! What a run sends.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{DatasetWorkload, Length, Span, TraceWorkload, exactly_one_of, rule};

/// The largest seed: every JSON reader holds it exactly.
pub const MAX_SEED: u64 = (1 << 53) - 1;

/// The prompts. Set exactly one of `random`, `sharedPrefix`, `dataset` and `trace`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["random", "sharedPrefix", "dataset", "trace"]))]
#[non_exhaustive]
pub struct Workload {
    /// Pins prompts and schedule. A repeated run then hits the server's prefix cache. Default: fresh for each run.
    #[schemars(range(max = MAX_SEED))]
    pub seed: Option<u64>,
    /// Prompts with nothing in common.
    pub random: Option<RandomWorkload>,
    /// Prompts that start with one of a few prefixes, as under a system prompt.
    pub shared_prefix: Option<SharedPrefixWorkload>,
    /// Prompts from a file.
    pub dataset: Option<DatasetWorkload>,
    /// Recorded traffic. It is its own schedule, so `load` takes no stages.
    pub trace: Option<TraceWorkload>,
    pub images: Option<Images>,
    /// How many prompts each request for embeddings carries. Default: 1.
    #[schemars(range(min = 1, max = 2048))]
    pub batch: Option<u32>,
}

impl Workload {
    /// Whether made-up prompts go on from earlier replies.
    pub(crate) fn has_sessions(&self) -> bool {
        self.shared_prefix.iter().any(|shared| shared.turns > Some(1))
    }
}

/// Images to add to each question. No two have the same pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Images {
    /// How many.
    #[serde(default = "one_image")]
    #[schemars(range(min = 1, max = 64))]
    pub count: u32,
    /// In pixels.
    #[schemars(range(min = 1, max = 4096))]
    pub width: u32,
    /// In pixels.
    #[schemars(range(min = 1, max = 4096))]
    pub height: u32,
}

fn one_image() -> u32 {
    1
}

/// For a spec that has a `workload`, and never asks for embeddings.
pub(super) const HAS_REPLIES: &str = "!has(self.workload.batch) && \
    (!has(self.workload.random) || has(self.workload.random.outputTokens)) && \
    (!has(self.workload.sharedPrefix) || has(self.workload.sharedPrefix.outputTokens))";

/// Prompts with nothing in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RandomWorkload {
    /// The length of a prompt.
    pub input_tokens: Length,
    /// The length of a reply. Required, except for embeddings.
    #[serde(default = "Length::unset", skip_serializing_if = "Length::is_unset")]
    pub output_tokens: Length,
}

/// Prompts made of a shared prefix and a fresh question.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = rule(
    "!has(self.thinkTime) || (has(self.turns) && self.turns > 1)",
    "thinkTime applies only to turns over 1",
))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SharedPrefixWorkload {
    /// How many different prefixes there are. They get equal shares, in shuffled order.
    #[schemars(range(min = 1, max = 100_000))]
    pub groups: u32,
    /// The length of a prefix, drawn once for each group.
    pub prefix_tokens: Length,
    /// The length of the fresh text after the prefix.
    pub question_tokens: Length,
    /// The length of a reply. Required, except for embeddings.
    #[serde(default = "Length::unset", skip_serializing_if = "Length::is_unset")]
    pub output_tokens: Length,
    /// How many questions a session asks. Each carries the earlier ones and their replies. Default: 1.
    #[schemars(range(min = 1, max = 1000))]
    pub turns: Option<u32>,
    /// The least time between a reply and the next question of its session. Default: none.
    pub think_time: Option<Span>,
}
