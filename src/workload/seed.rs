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
