//! One tree of a forest, as the model file holds it.

use std::{fmt, iter};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, SeqAccess, Visitor, value::SeqAccessDeserializer},
};

/// No base or leaf is further from 0 than this, which is the logarithm of about thirty years in milliseconds.
pub const MAX_TERM: f32 = 27.6;

#[derive(Clone, Debug, PartialEq, Serialize)]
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

    pub fn splits(&self) -> impl Iterator<Item = (usize, f32)> {
        let mut pending = vec![self];
        iter::from_fn(move || {
            loop {
                if let Self::Split(feature, threshold, under, rest) = pending.pop()? {
                    pending.extend([&**rest, under]);
                    return Some((*feature, *threshold));
                }
            }
        })
    }
}

/// Serde's `untagged` would copy each subtree at every level, and predictions wait while a model is read.
impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a leaf or a split")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Leaf(value as f32))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Leaf(value as f32))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Node, E> {
        Ok(Node::Leaf(value as f32))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Node, A::Error> {
        let (feature, threshold, under, rest): (_, f64, _, _) =
            Deserialize::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(Node::Split(feature, threshold as f32, under, rest))
    }
}
