//! Finds a row's leaf in every tree at once, by the method of QuickScorer (Lucchese et al., 2015).
//!
//! A row that passes a threshold rules out the leaves under it, and ends in the first leaf that is left. What each range
//! of a feature rules out is worked out beforehand, so a row takes a few vector operations and no branches.

use std::{array, iter::zip};

use super::{
    features::{FeatureRow, MAX_FEATURES},
    tree::Node,
};

pub const MAX_LEAVES: usize = u16::BITS as usize;
/// Trees whose leaves are ruled out together, in registers. The last block is padded with trees that add nothing.
const BLOCK: usize = 40;
/// Separate sums, so that one addition need not wait for the last.
const LANES: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct LeafIndex {
    values: Vec<[[f64; MAX_LEAVES]; BLOCK]>,
    features: Vec<Ranges>,
}

#[derive(Clone, Debug)]
struct Ranges {
    feature: usize,
    thresholds: Vec<f32>,
    /// For each range between thresholds and then for each tree, the leaves that a value in it can reach.
    reachable: Vec<[u16; BLOCK]>,
}

struct Cut {
    feature: usize,
    threshold: f32,
    tree: usize,
    under: u16,
}

impl LeafIndex {
    /// No tree may have over [`MAX_LEAVES`].
    pub fn new(trees: &[Node]) -> Self {
        let blocks = trees.len().div_ceil(BLOCK);
        let (mut values, mut cuts) = (vec![[[0.0; MAX_LEAVES]; BLOCK]; blocks], Vec::new());
        for (index, tree) in trees.iter().enumerate() {
            walk(tree, index, &mut 0, &mut values.as_flattened_mut()[index], &mut cuts);
        }
        cuts.sort_by(|one, other| one.threshold.total_cmp(&other.threshold));
        let ranges = |feature| {
            let (mut thresholds, mut reachable) = (Vec::new(), vec![[u16::MAX; BLOCK]; blocks]);
            for cut in cuts.iter().filter(|cut| cut.feature == feature) {
                if thresholds.last() != Some(&cut.threshold) {
                    thresholds.push(cut.threshold);
                    reachable.extend_from_within(reachable.len() - blocks..);
                }
                reachable[thresholds.len() * blocks..].as_flattened_mut()[cut.tree] &= !cut.under;
            }
            reachable.shrink_to_fit();
            (!thresholds.is_empty()).then_some(Ranges { feature, thresholds, reachable })
        };
        Self { values, features: (0..MAX_FEATURES).filter_map(ranges).collect() }
    }

    pub fn sums(&self, rows: &[FeatureRow]) -> Vec<f64> {
        // A search mostly waits for its own last step, so those of different rows overlap.
        let mut starts = vec![[0; MAX_FEATURES]; rows.len()];
        for (index, Ranges { feature, thresholds, .. }) in self.features.iter().enumerate() {
            for (row, starts) in zip(rows, &mut starts) {
                starts[index] = thresholds.partition_point(|threshold| *threshold <= row[*feature]) * self.values.len();
            }
        }
        // Ruling out is vectorised only while it is a pass of its own.
        let mut left = vec![[0; BLOCK]; self.values.len()];
        let sum = |starts: &[usize; MAX_FEATURES]| {
            left.iter_mut().enumerate().for_each(|(block, left)| *left = self.leaves_left(block, starts));
            let lanes = zip(&self.values, &left)
                .fold([0.0; LANES], |sums, (values, left)| add_first_leaves(sums, values, left));
            lanes.iter().sum::<f64>()
        };
        starts.iter().map(sum).collect()
    }

    /// `starts` says where each feature's range begins in its `reachable`.
    fn leaves_left(&self, block: usize, starts: &[usize]) -> [u16; BLOCK] {
        let mut left = [u16::MAX; BLOCK];
        for (ranges, start) in zip(&self.features, starts) {
            zip(&mut left, &ranges.reachable[start + block]).for_each(|(left, reachable)| *left &= reachable);
        }
        left
    }
}

fn add_first_leaves(mut sums: [f64; LANES], values: &[[f64; MAX_LEAVES]; BLOCK], left: &[u16; BLOCK]) -> [f64; LANES] {
    // No threshold rules out the last leaf. Saying so spares a check of bounds.
    let first = |leaves: u16| (leaves | 1 << (MAX_LEAVES - 1)).trailing_zeros() as usize;
    for (values, left) in zip(values.as_chunks::<LANES>().0, left.as_chunks::<LANES>().0) {
        sums = array::from_fn(|lane| sums[lane] + values[lane][first(left[lane])]);
    }
    sums
}

/// Numbers the leaves from `next` on, and returns those under `node`.
fn walk(node: &Node, tree: usize, next: &mut usize, values: &mut [f64], cuts: &mut Vec<Cut>) -> u16 {
    match node {
        Node::Leaf(value) => {
            values[*next] = f64::from(*value);
            *next += 1;
            1 << (*next - 1)
        }
        Node::Split(feature, threshold, under, rest) => {
            let under = walk(under, tree, next, values, cuts);
            cuts.push(Cut { feature: *feature, threshold: *threshold, tree, under });
            under | walk(rest, tree, next, values, cuts)
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn descend(node: &Node, row: &[f32]) -> f64 {
        match node {
            Node::Leaf(value) => f64::from(*value),
            Node::Split(feature, threshold, under, rest) => {
                descend(if row[*feature] < *threshold { under } else { rest }, row)
            }
        }
    }

    fn tree() -> impl Strategy<Value = Node> {
        (-9.0..9.0f32).prop_map(Node::Leaf).prop_recursive(4, 31, 2, |branch| {
            (0..MAX_FEATURES, 0..5u8, branch.clone(), branch).prop_map(|(feature, threshold, under, rest)| {
                Node::Split(feature, threshold.into(), under.into(), rest.into())
            })
        })
    }

    proptest! {
        #[test]
        fn the_index_finds_the_leaves_that_descending_does(
            trees in prop::collection::vec(tree(), 0..3 * BLOCK),
            rows in prop::collection::vec(prop::array::uniform(0..5u8), 0..5),
        ) {
            let rows: Vec<FeatureRow> = rows.iter().map(|row: &[u8; MAX_FEATURES]| row.map(f32::from)).collect();
            let sums = LeafIndex::new(&trees).sums(&rows);
            prop_assert_eq!(sums.len(), rows.len());
            for (row, sum) in rows.iter().zip(sums) {
                prop_assert!((sum - trees.iter().map(|tree| descend(tree, row)).sum::<f64>()).abs() < 1e-9);
            }
        }
    }
}
