//! Prompt text of a given length in tokens.

use anyhow::ensure;
use rand::{
    Rng,
    seq::{IndexedRandom, SliceRandom},
};

use super::tokenizer::Tokenizer;
use crate::base::Seed;

/// Short, common words, which nearly every tokenizer keeps whole. With their spaces they average a little over
/// four bytes, as English tokens do. That matters to latency models, since the gateway measures prompts in bytes.
const COMMON_WORDS: &str = include_str!("words.txt");

/// With fewer words than this, two fresh prompts could start alike.
const FEWEST_WORDS: usize = 32;

/// Words of one token each.
#[derive(Clone)]
pub struct Words {
    words: Vec<&'static str>,
    /// The tokens that a prompt has beyond its words, such as a start marker or a chat template.
    pub overhead: u32,
}

impl Words {
    pub fn common() -> Self {
        Self { words: COMMON_WORDS.split_whitespace().collect(), overhead: 0 }
    }

    /// Keeps the words that are one token to `tokenizer`, so no prompt needs tokenizing while a run lasts.
    pub fn exact(tokenizer: &Tokenizer, has_roles: bool) -> anyhow::Result<Self> {
        // A chat template brings its own special tokens.
        let count = |text: &str| tokenizer.count(text, !has_roles);
        let first_word = count(" the")?;
        let mut words = Vec::new();
        for word in Self::common().words {
            // Some templates trim the space before the first word.
            if count(&format!(" the {word}"))? == first_word + 1 && (!has_roles || count(word)? == 1) {
                words.push(word);
            }
        }
        let overhead = first_word.saturating_sub(1);
        let counts_add_up = count(&format!(" {}", words.join(" ")))? == words.len() as u32 + overhead;
        ensure!(
            words.len() >= FEWEST_WORDS && counts_add_up,
            "it does not keep common English words as one token each, so exact lengths cannot be made; leave it out"
        );
        Ok(Self { words, overhead })
    }

    /// The same draws then give other text of the same length, which no server has cached.
    pub fn shuffle(&mut self, seed: Seed) {
        self.words.shuffle(&mut seed.named("words").rng());
    }

    pub fn append(&self, text: &mut String, count: u32, rng: &mut impl Rng) {
        text.reserve(count as usize * 5);
        for word in (0..count).filter_map(|_| self.words.choose(rng)) {
            text.push(' ');
            text.push_str(word);
        }
    }
}
