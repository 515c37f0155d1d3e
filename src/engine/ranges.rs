//! What an engine's runs covered.

use serde::{Deserialize, Serialize};

use super::run::{Run, Sent};

/// How many times its longest prompt, longest reply or largest batch an engine is trusted with.
const SAFE_REACH: u32 = 2;

/// The least and the most of each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ranges {
    pub input_tokens: [u32; 2],
    pub uncached_tokens: [u32; 2],
    pub output_tokens: [u32; 2],
    /// The requests that decoded at once, in the quietest spells and at the most.
    pub batch: [u32; 2],
    /// Of each run, about the most tokens that those had.
    #[serde(default)]
    pub held_tokens: [u32; 2],
}

impl Ranges {
    /// Only requests with a latency count.
    pub(super) fn of(runs: &[Run]) -> Self {
        let tokens = |of: fn(&Sent) -> u32| ends(runs.iter().flat_map(Run::scored).map(|(sent, _)| of(sent)));
        Self {
            input_tokens: tokens(|sent| sent.input_tokens),
            uncached_tokens: tokens(Sent::uncached_tokens),
            output_tokens: tokens(|sent| sent.output_tokens),
            batch: ends(runs.iter().flat_map(|run| [run.light_batch(), run.peak_batch()])),
            held_tokens: ends(runs.iter().map(|run| run.peak(|sent| sent.input_tokens + sent.output_tokens / 2))),
        }
    }

    /// In words, where `other` goes far past these.
    pub(super) fn exceeded_by(self, other: Self) -> impl Iterator<Item = String> {
        let more = [
            ("tokens in a prompt", self.input_tokens, other.input_tokens),
            ("uncached tokens in a prompt", self.uncached_tokens, other.uncached_tokens),
            ("tokens in a reply", self.output_tokens, other.output_tokens),
            ("requests in a batch", self.batch, other.batch),
        ];
        let more = more.into_iter().filter(|(_, seen, asked)| asked[1] > seen[1].saturating_mul(SAFE_REACH));
        // Under load, delays that are the same for every request cannot be told from those of the load.
        let lighter = (other.batch[1].saturating_mul(SAFE_REACH) < self.batch[0]).then(|| {
            format!("its batch is at most {}, and the engine has seen none under {}", other.batch[1], self.batch[0])
        });
        more.map(|(what, seen, asked)| {
            format!("it has up to {} {what}, and the engine has seen only {}", asked[1], seen[1])
        })
        .chain(lighter)
    }
}

fn ends(values: impl Iterator<Item = u32>) -> [u32; 2] {
    values.fold([u32::MAX, 0], |[least, most], value| [least.min(value), most.max(value)])
}
