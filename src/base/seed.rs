//! Random streams that every worker can draw alike.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A node in a tree of random streams. Workers that take the same path draw the same numbers, without talking.
#[derive(Clone, Copy, Debug)]
pub struct Seed(pub u64);

impl Seed {
    pub fn named(self, purpose: &str) -> Self {
        Self(xxh3_64_with_seed(purpose.as_bytes(), self.0))
    }

    pub fn nth(self, index: u64) -> Self {
        Self(xxh3_64_with_seed(&u128::from(index).to_le_bytes(), self.0))
    }

    /// ChaCha, because its stream is fixed across platforms and crate versions.
    pub fn rng(self) -> ChaCha8Rng {
        ChaCha8Rng::seed_from_u64(self.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn a_stream_never_changes_so_a_stored_seed_gives_the_same_requests() {
        assert_eq!(Seed(1).named("stages").nth(2).rng().random::<u64>(), 535_831_985_304_735_927);
    }
}
