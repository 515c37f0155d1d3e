//! One tree of a forest, as the model file holds it.

use serde::{Deserialize, Serialize};

/// No base or leaf is further from 0 than this, which is the logarithm of about thirty years in milliseconds.
pub const MAX_TERM: f32 = 27.6;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Node {
    Leaf(f32),
    /// A feature's index, a threshold, the branch for values under it, and the branch for the rest.
    Split(usize, f32, Box<Node>, Box<Node>),
}

impl Node {
    pub fn copy(nodes: &[hessboost::tree::Node], index: usize) -> Self {
        let node = &nodes[index];
        if node.is_leaf() {
            return Self::Leaf(node.leaf_value);
        }
        let [under, rest] = [node.left, node.right].map(|child| Box::new(Self::copy(nodes, child as usize)));
        Self::Split(node.split_feature as usize, node.split_cond, under, rest)
    }

    pub fn is_plausible(&self) -> bool {
        match self {
            Self::Leaf(value) => value.abs() <= MAX_TERM,
            Self::Split(_, threshold, under, rest) => {
                threshold.is_finite() && under.is_plausible() && rest.is_plausible()
            }
        }
    }

    pub fn splits(&self) -> Vec<(usize, f32)> {
        match self {
            Self::Leaf(_) => Vec::new(),
            Self::Split(feature, threshold, under, rest) => {
                [vec![(*feature, *threshold)], under.splits(), rest.splits()].concat()
            }
        }
    }
}
