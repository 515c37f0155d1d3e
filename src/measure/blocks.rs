//! A stage, cut into ten stretches. Requests that share a queue are alike, but those of different stretches hardly
//! are, so the differences between the blocks show how far a figure could be off.

use serde::{Deserialize, Serialize};

use super::{
    bins::Bins,
    record::{Limit, Record},
};

pub const BLOCKS: usize = 10;
const NEAR_SHARE_OF_LIMIT: f64 = 0.75;

/// Every worker cuts a stage alike, so blocks merge by their place. So do those of a run's stages.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blocks(Vec<Block>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub sent: u64,
    pub good: u64,
    /// By [`Limit`].
    latencies: [Bins; 3],
    /// Likewise: whether any request came near its limit, or passed it.
    came_near: [bool; 3],
}

/// One of a run's repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Repeat {
    pub index: usize,
    pub of: usize,
}

impl Repeat {
    pub const ONLY: Self = Self { index: 0, of: 1 };

    /// The repeats lie end to end in a run's blocks, so that a drift between them counts as noise.
    pub(super) fn place(self, block: usize) -> usize {
        ((self.index * BLOCKS + block) / self.of).min(BLOCKS - 1)
    }
}

impl Block {
    pub fn latency(&self, latency: Limit) -> &Bins {
        &self.latencies[latency as usize]
    }
}

impl Blocks {
    pub(super) fn add(&mut self, place: usize, record: &Record) {
        let block = self.at(place);
        block.sent += 1;
        block.good += u64::from(record.good);
        for (latency, time) in [(Limit::Ttft, record.ttft), (Limit::Tpot, record.tpot), (Limit::E2e, record.e2e)] {
            let Some(time) = time else { continue };
            let near = record.limits.get(&latency).map(|limit| limit.allowed.mul_f64(NEAR_SHARE_OF_LIMIT));
            block.latencies[latency as usize].add(time);
            block.came_near[latency as usize] |= near.is_some_and(|near| time > near);
        }
    }

    pub(super) fn merge(&mut self, other: &Self, repeat: Repeat) {
        for (place, theirs) in other.0.iter().enumerate() {
            let ours = self.at(repeat.place(place));
            ours.sent += theirs.sent;
            ours.good += theirs.good;
            ours.came_near.iter_mut().zip(theirs.came_near).for_each(|(ours, theirs)| *ours |= theirs);
            ours.latencies.iter_mut().zip(&theirs.latencies).for_each(|(ours, theirs)| ours.merge(theirs));
        }
    }

    pub(super) fn forget_latencies(&mut self) {
        self.0.iter_mut().for_each(|block| block.latencies = Default::default());
    }

    pub(super) fn came_near(&self, limit: Limit) -> bool {
        self.0.iter().any(|block| block.came_near[limit as usize])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Block> + Clone {
        self.0.iter()
    }

    fn at(&mut self, place: usize) -> &mut Block {
        self.0.resize_with(BLOCKS, Block::default);
        &mut self.0[place]
    }
}
