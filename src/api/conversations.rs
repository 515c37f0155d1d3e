//! A run's results by turn, and by whole conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Latency;

/// The requests of one turn, or of a range of later turns. A subagent counts its own turns.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TurnFigures {
    /// The turn, from 1.
    pub turn: u32,
    /// The last turn of a range.
    pub last_turn: Option<u32>,
    /// Its requests.
    pub sent: u64,
    /// Good requests as a percentage of those sent.
    pub attainment_percent: Option<f64>,
    /// The mean length of the prompts that were answered.
    pub input_tokens_mean: Option<u64>,
    /// The part of them that the server said it had cached.
    pub cached_percent: Option<f64>,
    /// Time to the first token.
    pub ttft_ms: Option<Latency>,
    /// Time to the end of a reply.
    pub e2e_ms: Option<Latency>,
}

/// Whole conversations, with their subagents, over all stages. Those in which a caller hung up are left out.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConversationFigures {
    /// Those that came to their end.
    pub finished: u64,
    /// The finished ones in which every request was good.
    pub good: u64,
    /// Those that the end of a stage, or of the context, cut short.
    pub unfinished: u64,
    /// From the first send to the last reply, of the finished ones with no failure.
    pub duration_ms: Option<Latency>,
    /// The sum of their requests' times, which leaves out the pauses.
    pub waited_ms: Option<Latency>,
}
