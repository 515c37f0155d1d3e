//! A change of setting, as the row of numbers that the model takes.

use super::{
    columns::{OUTCOME, TELEMETRY},
    example::Candidate,
};

const ACTION: [&str; 8] = [
    "source_log2_mns",
    "source_log2_mbbt",
    "target_log2_mns",
    "target_log2_mbbt",
    "delta_log2_mns",
    "delta_log2_mbbt",
    "delta_product",
    "offered_rate_per_gpu",
];

/// Which telemetry is used. By default, none.
#[derive(Default)]
pub struct Features {
    telemetry: Vec<&'static str>,
    pub left_out: Vec<&'static str>,
}

impl Features {
    /// With the telemetry that all of `changes` have, since a missing value is not a 0.
    pub fn shared_by<'a>(changes: impl Iterator<Item = &'a Candidate> + Clone) -> Self {
        let is_shared = |name: &&str| changes.clone().all(|change| change.source.telemetry.contains_key(*name));
        let (telemetry, left_out) = TELEMETRY.into_iter().partition(is_shared);
        Self { telemetry, left_out }
    }

    pub fn names(&self) -> Vec<String> {
        let outcome = OUTCOME.map(|name| format!("outcome.{name}"));
        let thrice = |name| ["", "*delta_mns", "*delta_mbbt"].map(|factor| format!("telemetry.{name}{factor}"));
        ACTION.map(String::from).into_iter().chain(outcome).chain(self.telemetry.iter().flat_map(thrice)).collect()
    }

    /// `change` is one of those that these were made for.
    pub fn of(&self, Candidate { source, target, .. }: &Candidate) -> Vec<f64> {
        let limits = [source.setting.seqs, source.setting.tokens, target.seqs, target.tokens];
        // One that is unknown is the same in every row, so any finite number will do.
        let logs @ [from_seqs, from_tokens, to_seqs, to_tokens] = limits.map(|limit| f64::from(limit.max(1)).log2());
        let (seqs, tokens) = (to_seqs - from_seqs, to_tokens - from_tokens);
        let action = logs.into_iter().chain([seqs, tokens, seqs * tokens, source.rate_per_gpu]);
        let telemetry = self.telemetry.iter().map(|name| source.telemetry[*name]);
        let telemetry = telemetry.flat_map(|value| [value, value * seqs, value * tokens]);
        action.chain(OUTCOME.map(|name| source.outcome[name])).chain(telemetry).collect()
    }
}
