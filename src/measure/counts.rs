//! Counts of requests and tokens, which merge by adding up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    evidence::Unseen,
    failure::FailureClass,
    record::{Limit, Record},
    slo::{is_excusable, is_unproven},
};

/// How often each of a few things happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts<K: Ord>(pub BTreeMap<K, u64>);

impl<K: Ord> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Copy> Counts<K> {
    pub fn add(&mut self, key: K, count: u64) {
        *self.0.entry(key).or_default() += count;
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, count)| self.add(*key, *count));
    }

    pub fn get(&self, key: K) -> u64 {
        self.0.get(&key).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn commonest(&self) -> Option<(K, u64)> {
        self.0.iter().map(|(key, count)| (*key, *count)).filter(|(_, count)| *count > 0).max_by_key(|(_, count)| *count)
    }
}

/// Requests and their tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Volume {
    pub requests: u64,
    input_tokens: u64,
    output_tokens: u64,
    uncounted_prompts: u64,
    uncounted_replies: u64,
}

impl Volume {
    pub(super) fn add(&mut self, input_tokens: Option<u32>, output_tokens: Option<u32>) {
        self.merge(&Self {
            requests: 1,
            input_tokens: input_tokens.unwrap_or(0).into(),
            output_tokens: output_tokens.unwrap_or(0).into(),
            uncounted_prompts: input_tokens.is_none().into(),
            uncounted_replies: output_tokens.is_none().into(),
        });
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.requests += other.requests;
        self.output_tokens += other.output_tokens;
        self.input_tokens += other.input_tokens;
        self.uncounted_prompts += other.uncounted_prompts;
        self.uncounted_replies += other.uncounted_replies;
    }

    /// A total that leaves some prompts out would be wrong, so there is none.
    pub fn input_tokens(&self) -> Option<u64> {
        (self.uncounted_prompts == 0).then_some(self.input_tokens)
    }

    /// Of the replies that were counted.
    pub fn known_output_tokens(&self) -> u64 {
        self.output_tokens
    }

    pub fn output_tokens(&self) -> Option<u64> {
        (self.uncounted_replies == 0).then_some(self.output_tokens)
    }
}

/// The part of a tally that a verdict needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SloCounts {
    pub succeeded: Volume,
    pub good: Volume,
    /// Requests that missed a limit by less than the client was late in reading them.
    pub excusable: u64,
    /// Requests whose stream showed neither that they were good nor that they were not, by its cause.
    pub unproven: Counts<Unseen>,
    /// The limits that a stream left unproven.
    pub unproven_limits: Counts<Limit>,
    /// Replies that lack a TTFT or TPOT which they should have, whether or not it has a limit.
    pub unseen: Counts<Unseen>,
    /// Replies with fewer tokens than the server was told to make, and those of them that were good.
    pub short: u64,
    pub short_and_good: u64,
    pub failures: Counts<FailureClass>,
    /// Those of the `skipped` that `maxInFlight` kept from being sent.
    pub held_back: u64,
    /// The callers that were chosen to hang up, who are in no other count, and those whose request ended first.
    pub hung_up: u64,
    pub ended_first: u64,
    /// The requests that each limit applied to, and those of them that met it.
    pub judged: Counts<Limit>,
    pub met: Counts<Limit>,
}

impl SloCounts {
    pub(super) fn add(&mut self, record: &Record) {
        for (limit, result) in &record.limits {
            self.judged.add(*limit, 1);
            self.met.add(*limit, result.met.into());
            if result.unproven {
                self.unproven_limits.add(*limit, 1);
            }
        }
        match record.failure {
            Some(class) => self.failures.add(class, 1),
            None => self.succeeded.add(record.input_tokens, record.output_tokens),
        }
        if record.good {
            self.good.add(record.input_tokens, record.output_tokens);
        }
        self.excusable += u64::from(is_excusable(record));
        self.held_back += u64::from(record.held_back);
        self.short += u64::from(record.short);
        self.short_and_good += u64::from(record.short && record.good);
        record.unseen.filter(|_| is_unproven(record)).into_iter().for_each(|cause| self.unproven.add(cause, 1));
        record.unseen.filter(|_| record.lacks_a_figure()).into_iter().for_each(|cause| self.unseen.add(cause, 1));
    }

    /// The requests that succeeded, and are known to have missed `limit`.
    pub fn over(&self, limit: Limit) -> u64 {
        self.succeeded.requests.saturating_sub(self.met.get(limit) + self.unproven_limits.get(limit))
    }

    pub fn failures_in_words(&self) -> impl Iterator<Item = String> {
        self.failures.0.iter().map(|(class, count)| format!("{count} failed as {class}"))
    }

    pub fn sent(&self) -> u64 {
        self.succeeded.requests + self.failures.total()
    }

    pub fn merge(&mut self, other: &Self) {
        self.succeeded.merge(&other.succeeded);
        self.good.merge(&other.good);
        self.excusable += other.excusable;
        self.held_back += other.held_back;
        self.hung_up += other.hung_up;
        self.ended_first += other.ended_first;
        self.short += other.short;
        self.short_and_good += other.short_and_good;
        self.unproven.merge(&other.unproven);
        self.unproven_limits.merge(&other.unproven_limits);
        self.unseen.merge(&other.unseen);
        self.failures.merge(&other.failures);
        self.judged.merge(&other.judged);
        self.met.merge(&other.met);
    }
}
