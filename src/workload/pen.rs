//! Writes a prompt, or only notes what it would be made of.

use rand_chacha::ChaCha8Rng;

use super::words::Words;
use crate::{base::Seed, engine::Piece};

pub struct Pen<'a> {
    pub words: &'a Words,
    pub text: String,
    /// If it has these, it writes no text.
    pub pieces: Option<Vec<Piece>>,
}

impl Pen<'_> {
    /// `seed` names the words, and `rng` is its stream.
    pub fn write(&mut self, tokens: u32, seed: Seed, rng: impl FnOnce() -> ChaCha8Rng) {
        match &mut self.pieces {
            Some(pieces) => pieces.extend((tokens > 0).then_some(Piece { key: seed.0, tokens })),
            None => self.words.append(&mut self.text, tokens, &mut rng()),
        }
    }
}
