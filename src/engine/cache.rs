//! A replica's prefix cache, for prompts that have no text.

use lru::LruCache;

use super::sequence::Prefix;
use crate::base::Seed;

/// A stretch of a prompt. Two with one key start alike, as far as the shorter goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub key: u64,
    pub tokens: u32,
}

pub(super) struct PieceCache {
    /// The tokens that are left of each piece, by its key and those of all before it.
    held: LruCache<u64, u32>,
    tokens: u64,
    room: u64,
}

/// Each piece under a key that stands for the whole prompt up to it.
pub(super) fn chained(model: usize, pieces: &[Piece]) -> Vec<Piece> {
    let chain = |so_far: &mut Seed, piece: &Piece| {
        *so_far = so_far.nth(piece.key);
        Some(Piece { key: so_far.0, ..*piece })
    };
    pieces.iter().scan(Seed(model as u64), chain).collect()
}

impl PieceCache {
    pub fn new(room: Option<u32>) -> Self {
        Self { held: LruCache::unbounded(), tokens: 0, room: room.map_or(u64::MAX, u64::from) }
    }

    /// How much of the start of a prompt it has.
    pub fn matched(&self, chained: &[Piece]) -> Prefix {
        let mut prefix = Prefix::default();
        for piece in chained {
            let Some(&held) = self.held.peek(&piece.key) else { break };
            prefix = Prefix { key: piece.key, tokens: prefix.tokens + held.min(piece.tokens) };
            if held < piece.tokens {
                break;
            }
        }
        prefix
    }

    /// The end of a prompt is the first to be forgotten.
    pub fn store(&mut self, chained: &[Piece]) {
        for piece in chained.iter().rev() {
            let held = self.held.get_or_insert_mut(piece.key, || 0);
            self.tokens += u64::from(piece.tokens.saturating_sub(*held));
            *held = piece.tokens.max(*held);
        }
        while let Some((&key, &held)) = self.held.peek_lru().filter(|_| self.tokens > self.room) {
            let lost = u64::from(held).min(self.tokens - self.room);
            self.tokens -= lost;
            match self.held.peek_mut(&key) {
                Some(held) if u64::from(*held) > lost => *held -= lost as u32,
                _ => _ = self.held.pop_lru(),
            }
        }
    }
}
