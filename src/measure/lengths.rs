//! The prompts and replies whose length the server changed.

use serde::{Deserialize, Serialize};

use super::record::Record;

/// Counts within this share of each other agree.
const TOLERANCE: f64 = 0.05;
/// A server may leave a prompt's special tokens out of its count.
const SPECIAL_TOKENS: u64 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Lengths {
    pub long_replies: u64,
    pub capped_replies: u64,
    /// Those that the server counted as clearly shorter than they were sent.
    pub cut_prompts: u64,
    /// The fewest and the most tokens that it counted in one of those.
    pub cut_to: Option<[u32; 2]>,
}

impl Lengths {
    pub(super) fn of(record: &Record) -> Self {
        let is_cut = |&(counted, asked): &(u32, u32)| {
            let (counted, asked) = (u64::from(counted) + SPECIAL_TOKENS, asked.into());
            counted < asked && Self::differ(counted, asked)
        };
        // A later turn holds earlier replies, which need not read back as all the tokens that they took.
        let asked = record.asked_input_tokens.filter(|_| record.turn.is_none_or(|turn| turn == 1));
        let cut = record.input_tokens.zip(asked).filter(is_cut);
        Self {
            long_replies: record.long.into(),
            capped_replies: record.capped.into(),
            cut_prompts: cut.is_some().into(),
            cut_to: cut.map(|(counted, _)| [counted; 2]),
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.long_replies += other.long_replies;
        self.capped_replies += other.capped_replies;
        self.cut_prompts += other.cut_prompts;
        self.cut_to = self.cut_to.into_iter().chain(other.cut_to).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    }

    pub(super) fn is_as_asked(&self) -> bool {
        *self == Self::default()
    }

    pub fn differ(counted: u64, asked: u64) -> bool {
        counted.abs_diff(asked) as f64 > asked as f64 * TOLERANCE
    }
}
