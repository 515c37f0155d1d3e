//! The gateway's guess at a pod's prefix cache.
//!
//! The gateway never asks the engine: it remembers which blocks of prompt it has sent where. A model that it will
//! query must be trained on the same guess, so the constants here are its constants.

use std::num::NonZeroUsize;

use lru::LruCache;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::latency::PromptMatch;

const BYTES_PER_TOKEN: usize = 4;
const MIN_BLOCK_TOKENS: u32 = 64;
const MAX_MATCHED_TOKENS: usize = 131_072;
const DEFAULT_BLOCKS: NonZeroUsize = NonZeroUsize::new(31_250).unwrap();

pub struct PrefixIndex {
    block_tokens: u32,
    blocks: LruCache<u64, ()>,
}

impl PrefixIndex {
    /// Takes the engine's block size and count, where it publishes them.
    pub fn new(block_tokens: Option<u32>, blocks: Option<u32>) -> Self {
        Self::with_blocks_of(block_tokens.unwrap_or(0).clamp(MIN_BLOCK_TOKENS, MAX_MATCHED_TOKENS as u32), blocks)
    }

    /// Blocks may be finer than the gateway's, as a server's own are.
    pub fn with_blocks_of(block_tokens: u32, blocks: Option<u32>) -> Self {
        // Resizing an unbounded cache sets its limit without allocating for it.
        let mut cache = LruCache::unbounded();
        cache.resize(blocks.and_then(|blocks| NonZeroUsize::new(blocks as usize)).unwrap_or(DEFAULT_BLOCKS));
        Self { block_tokens, blocks: cache }
    }

    /// Matches `prompt` against what was sent before, and remembers it.
    pub fn admit(&mut self, model: &str, prompt: &[u8]) -> PromptMatch {
        let block_tokens = self.block_tokens as usize;
        let blocks = prompt.chunks(block_tokens * BYTES_PER_TOKEN).take(MAX_MATCHED_TOKENS / block_tokens);
        let chain = |previous: &mut u64, block| {
            *previous = xxh3_64_with_seed(block, *previous);
            Some(*previous)
        };
        let hashes: Vec<u64> = blocks.scan(xxh3_64(model.as_bytes()), chain).collect();
        let matched = hashes.iter().take_while(|hash| self.blocks.contains(hash)).count();
        for hash in &hashes {
            self.blocks.put(*hash, ());
        }
        let tokens = prompt.len().div_ceil(BYTES_PER_TOKEN);
        PromptMatch {
            tokens: tokens as u32,
            score: matched as f64 / hashes.len().max(1) as f64,
            uncached_tokens: (tokens.max(hashes.len() * block_tokens) - matched * block_tokens) as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One 256-byte block for each letter.
    fn prompt(blocks: &str) -> Vec<u8> {
        blocks.bytes().flat_map(|letter| [letter; 256]).collect()
    }

    #[test]
    fn the_score_is_the_share_of_leading_blocks_that_this_model_was_sent() {
        let mut index = PrefixIndex::new(Some(16), None);
        for (model, blocks, score, uncached_tokens) in [
            ("base", "abcd", 0.0, 256),
            ("base", "abcx", 0.75, 64),
            ("base", "axcd", 0.25, 192),
            ("base", "abcd", 1.0, 0),
            ("adapter", "abcd", 0.0, 256),
        ] {
            assert_eq!(index.admit(model, &prompt(blocks)), PromptMatch { tokens: 256, score, uncached_tokens });
        }
    }

    #[test]
    fn a_short_last_block_counts() {
        let mut index = PrefixIndex::new(None, None);
        index.admit("m", &prompt("a"));
        assert_eq!(index.admit("m", &prompt("ab")[..257]), PromptMatch { tokens: 65, score: 0.5, uncached_tokens: 64 });
    }

    #[test]
    fn the_tail_of_a_prompt_too_long_to_match_is_never_cached() {
        let (mut index, prompt) = (PrefixIndex::new(None, None), vec![b'a'; 140_001 * BYTES_PER_TOKEN]);
        let [cold, warm] = [(); 2].map(|()| index.admit("m", &prompt));
        assert_eq!(cold, PromptMatch { tokens: 140_001, score: 0.0, uncached_tokens: 140_001 });
        assert_eq!(warm, PromptMatch { tokens: 140_001, score: 1.0, uncached_tokens: 140_001 - 131_072 });
    }

    #[test]
    fn it_forgets_what_the_engine_has_no_room_for() {
        let mut index = PrefixIndex::new(Some(64), Some(3));
        let scores = ["ab", "xy", "xy", "ab"].map(|blocks| index.admit("m", &prompt(blocks)).score);
        assert_eq!(scores, [0.0, 0.0, 1.0, 0.0]);
    }
}
