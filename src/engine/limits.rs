//! The settings of a server that shape its batches.

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::api::EngineLimits;

pub const BLOCK_TOKENS: u32 = 16;

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    pub max_num_seqs: u32,
    pub max_num_batched_tokens: u32,
    /// `None` is taken as room for everything.
    pub kv_cache_tokens: Option<u32>,
    /// Whether a step is planned while the one before it runs.
    pub async_scheduling: bool,
}

/// What a run or a server says of its limits.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KnownLimits {
    pub max_num_seqs: Option<u32>,
    pub max_num_batched_tokens: Option<u32>,
    pub kv_cache_tokens: Option<u32>,
    pub async_scheduling: Option<bool>,
}

impl Limits {
    /// What vLLM takes on a GPU of under 70 GiB, or on an A100.
    pub const VLLM_DEFAULTS: Self =
        Self { max_num_seqs: 256, max_num_batched_tokens: 2048, kv_cache_tokens: None, async_scheduling: true };

    pub fn with(self, known: KnownLimits) -> Self {
        Self {
            max_num_seqs: known.max_num_seqs.unwrap_or(self.max_num_seqs),
            max_num_batched_tokens: known.max_num_batched_tokens.unwrap_or(self.max_num_batched_tokens),
            kv_cache_tokens: known.kv_cache_tokens.or(self.kv_cache_tokens),
            async_scheduling: known.async_scheduling.unwrap_or(self.async_scheduling),
        }
    }

    pub(super) fn check(self) -> anyhow::Result<()> {
        ensure!(self.max_num_seqs > 0, "max_num_seqs is 0");
        ensure!(self.max_num_batched_tokens > 0, "max_num_batched_tokens is 0");
        ensure!(self.kv_cache_tokens != Some(0), "kv_cache_tokens is 0");
        Ok(())
    }
}

impl KnownLimits {
    /// As a table's columns are.
    pub(super) fn named(self) -> [(&'static str, Option<String>); 4] {
        [
            ("max_num_seqs", self.max_num_seqs.map(|it| it.to_string())),
            ("max_num_batched_tokens", self.max_num_batched_tokens.map(|it| it.to_string())),
            ("kv_cache_tokens", self.kv_cache_tokens.map(|it| it.to_string())),
            ("async_scheduling", self.async_scheduling.map(|it| it.to_string())),
        ]
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            max_num_seqs: self.max_num_seqs.or(other.max_num_seqs),
            max_num_batched_tokens: self.max_num_batched_tokens.or(other.max_num_batched_tokens),
            kv_cache_tokens: self.kv_cache_tokens.or(other.kv_cache_tokens),
            async_scheduling: self.async_scheduling.or(other.async_scheduling),
        }
    }
}

impl From<Limits> for KnownLimits {
    fn from(limits: Limits) -> Self {
        Self {
            max_num_seqs: Some(limits.max_num_seqs),
            max_num_batched_tokens: Some(limits.max_num_batched_tokens),
            kv_cache_tokens: limits.kv_cache_tokens,
            async_scheduling: Some(limits.async_scheduling),
        }
    }
}

impl From<EngineLimits> for KnownLimits {
    fn from(limits: EngineLimits) -> Self {
        let EngineLimits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling } = limits;
        Self { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling }
    }
}

impl From<KnownLimits> for EngineLimits {
    fn from(limits: KnownLimits) -> Self {
        let KnownLimits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling } = limits;
        Self { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling }
    }
}
