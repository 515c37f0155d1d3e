use clap::value_parser;

use crate::engine::KnownLimits;

#[derive(clap::Args, Clone, Copy)]
#[command(next_help_heading = "The server's limits, in place of any that are read")]
pub struct LimitFlags {
    /// The most requests in a batch
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_num_seqs: Option<u32>,
    /// The most tokens computed in a step
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_num_batched_tokens: Option<u32>,
    /// The size of the KV cache
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(16..))]
    kv_cache_tokens: Option<u32>,
    /// Whether a step is planned while the one before it runs, as in --async-scheduling=false
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    async_scheduling: Option<bool>,
}

impl From<LimitFlags> for KnownLimits {
    fn from(
        LimitFlags { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling }: LimitFlags,
    ) -> Self {
        Self { max_num_seqs, max_num_batched_tokens, kv_cache_tokens, async_scheduling }
    }
}
