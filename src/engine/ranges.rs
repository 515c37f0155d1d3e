//! What an engine's runs covered.

use serde::{Deserialize, Serialize};

use super::run::{Run, Sent};

/// The least and the most of each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ranges {
    pub input_tokens: [u32; 2],
    pub uncached_tokens: [u32; 2],
    pub output_tokens: [u32; 2],
    /// Of each run, the most requests that decoded at once.
    pub batch: [u32; 2],
}

impl Ranges {
    /// Only requests with a latency count.
    pub(super) fn of(runs: &[Run]) -> Self {
        let tokens = |of: fn(&Sent) -> u32| ends(runs.iter().flat_map(Run::scored).map(|(sent, _)| of(sent)));
        Self {
            input_tokens: tokens(|sent| sent.input_tokens),
            uncached_tokens: tokens(Sent::uncached_tokens),
            output_tokens: tokens(|sent| sent.output_tokens),
            batch: ends(runs.iter().map(Run::peak_batch)),
        }
    }
}

fn ends(values: impl Iterator<Item = u32>) -> [u32; 2] {
    values.fold([u32::MAX, 0], |[least, most], value| [least.min(value), most.max(value)])
}
