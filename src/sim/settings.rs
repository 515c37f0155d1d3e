//! The simulator's flags.

use clap::{Args, FromArgMatches, value_parser};

use crate::engine::{BLOCK_TOKENS, Limits, StepCosts};

#[derive(Args, Clone, Debug)]
pub struct Settings {
    /// A model to serve; repeat for several [default: any name, listed as "sim"]
    #[arg(long = "model", value_name = "NAME")]
    pub models: Vec<String>,
    /// The most requests in a batch
    #[arg(long, alias = "max_num_seqs", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    pub max_num_seqs: u32,
    /// The most tokens computed in a step
    #[arg(long, alias = "max_num_batched_tokens", default_value_t = 2048, value_parser = value_parser!(u32).range(1..))]
    pub max_num_batched_tokens: u32,
    /// The size of the KV cache, and so of the longest request
    #[arg(long, default_value_t = 262_144, value_parser = value_parser!(u32).range(16..=100_000_000))]
    pub kv_cache_tokens: u32,
    /// Microseconds that every step takes
    #[arg(long, default_value_t = 5000)]
    pub step_us: u32,
    /// Microseconds more for each prompt token in a step
    #[arg(long, default_value_t = 40)]
    pub prefill_us: u32,
    /// Microseconds more for each request that a step decodes
    #[arg(long, default_value_t = 100)]
    pub decode_us: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let no_flags = Self::augment_args(clap::Command::new("sim")).get_matches_from(["sim"]);
        Self::from_arg_matches(&no_flags).expect("every flag has a default")
    }
}

impl Settings {
    pub(super) fn serves(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|served| served == model)
    }

    pub(super) fn limits(&self) -> Limits {
        let Self { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, .. } = *self;
        Limits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens: Some(kv_cache_tokens), async_scheduling: false }
    }

    pub(super) fn kv_blocks(&self) -> u32 {
        self.kv_cache_tokens / BLOCK_TOKENS
    }

    pub(super) fn costs(&self) -> StepCosts {
        let [step, prefill_token, decode_seq] =
            [self.step_us, self.prefill_us, self.decode_us].map(|micros| f64::from(micros) / 1000.0);
        StepCosts { step, prefill_token, decode_seq, ..StepCosts::default() }
    }
}
