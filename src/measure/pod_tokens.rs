//! The pods' own count of the tokens that they made, which shows whether the replies were theirs.

use serde::{Deserialize, Serialize};

/// A counter may trail its replies by a step, and a tokenizer may count a reply a little higher than its server did.
const LEAST_SHARE: f64 = 0.9;

/// Each pod's counter, where it could be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CounterReadings {
    /// When the last step had ended.
    pub before: Vec<Option<u64>>,
    pub after: Vec<Option<u64>>,
}

/// What the pods made during one stage, for us or for anyone else.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodTokens {
    pub made: u64,
    pub pods: usize,
    /// The pods that gave no count.
    pub unread: usize,
    /// Whether a counter went back, so that some tokens are missing from it.
    pub has_fallen: bool,
}

impl CounterReadings {
    /// A counter only grows, so the highest reading of all workers is the latest.
    pub fn merged(self, other: Self) -> Self {
        let latest = |ours: Vec<_>, theirs: Vec<_>| ours.into_iter().zip(theirs).map(|(a, b)| Ord::max(a, b)).collect();
        Self { before: latest(self.before, other.before), after: latest(self.after, other.after) }
    }

    pub fn growth(&self) -> PodTokens {
        let mut tokens = PodTokens { made: 0, pods: self.after.len(), unread: 0, has_fallen: false };
        for (before, after) in self.before.iter().zip(&self.after) {
            let Some((before, after)) = before.zip(*after) else {
                tokens.unread += 1;
                continue;
            };
            tokens.has_fallen |= after < before;
            tokens.made = tokens.made.saturating_add(after.checked_sub(before).unwrap_or(after));
        }
        tokens
    }
}

impl PodTokens {
    pub fn covers(&self, replied: u64) -> bool {
        self.made as f64 >= replied as f64 * LEAST_SHARE
    }

    /// Whether all were read, and yet made far fewer tokens than came back.
    pub fn falls_short_of(&self, replied: u64) -> bool {
        self.unread == 0 && !self.covers(replied)
    }
}
