//! Which blocks of prompts have been computed lately.

use std::{borrow::Cow, num::NonZeroUsize};

use lru::LruCache;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::engine::{BLOCK_TOKENS, CacheHit, Prefix};

pub struct Prompt {
    pub tokens: u32,
    /// The chained hashes of its whole blocks.
    blocks: Vec<u64>,
}

pub struct PrefixCache(LruCache<u64, ()>);

impl Prompt {
    pub fn new(model: &str, words: &[Cow<str>]) -> Self {
        let chain = |hash: &mut u64, block: &[Cow<str>]| {
            *hash = block.iter().fold(*hash, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash));
            Some(*hash)
        };
        let blocks = words.chunks_exact(BLOCK_TOKENS as usize).scan(xxh3_64(model.as_bytes()), chain).collect();
        Self { tokens: words.len() as u32, blocks }
    }
}

impl PrefixCache {
    pub fn new(blocks: u32) -> Self {
        // Resizing an unbounded cache sets its limit without allocating for it.
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(blocks as usize).unwrap_or(NonZeroUsize::MIN));
        Self(cache)
    }

    pub fn look_up(&mut self, prompt: &Prompt) -> CacheHit {
        // The prompt's last token is always computed, as it yields the first output.
        let reusable = prompt.blocks.iter().take((prompt.tokens.saturating_sub(1) / BLOCK_TOKENS) as usize);
        let found = reusable.take_while(|block| self.0.get(block).is_some());
        let shared = found.fold(Prefix::default(), |prefix, &key| Prefix { key, tokens: prefix.tokens + BLOCK_TOKENS });
        CacheHit { cached_tokens: shared.tokens, shared }
    }

    /// The end of a prompt is the first to be forgotten.
    pub fn store(&mut self, prompt: &Prompt) {
        prompt.blocks.iter().rev().for_each(|block| _ = self.0.put(*block, ()));
    }
}
