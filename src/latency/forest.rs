//! Boosted trees for one quantile of one latency. We store and evaluate them ourselves, so that a model's
//! format outlives the library that trained it.

use hessboost::{config::Monotone, objective::Quantiles, prelude::*};
use serde::{Deserialize, Serialize};

use super::features::{Example, Metric, row};

const TREES: usize = 200;

/// The logarithm of the latency in milliseconds is `base` plus one leaf of each tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forest {
    base: f32,
    trees: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Node {
    Leaf(f32),
    /// A feature's index, a threshold, the branch for values under it, and the branch for the rest.
    Split(usize, f32, Box<Node>, Box<Node>),
}

impl Forest {
    pub fn fit(metric: Metric, examples: &[Example], quantile: f64) -> anyhow::Result<Self> {
        let features = metric.features();
        let rows: Vec<f32> = examples.iter().flat_map(|example| row(features, &example.situation)).collect();
        // Latencies span orders of magnitude, and it is their relative error that matters.
        let labels: Vec<f32> = examples.iter().map(|example| example.millis.ln() as f32).collect();
        let directions = features
            .iter()
            .map(|feature| if feature.speeds_up() { Monotone::Decreasing } else { Monotone::Increasing });
        let params = TrainingParams::builder()
            .objective(Objective::Quantile(Quantiles::new([quantile])?))
            .monotone_constraints(directions.collect())
            .max_depth(4)
            .eta(0.1)
            .subsample(0.8)
            .lambda(0.1)
            // This weight sums a curvature that badly fitted rows lack, so any floor would strand TTFT's long tail.
            .min_child_weight(if metric == Metric::Ttft { 0.0 } else { 10.0 })
            .seed(0)
            .nthread(1)
            .build()?;
        let data = DMatrix::from_dense(&rows, examples.len(), features.len())?.with_labels(&labels)?;
        let model = train(&params, &data, TREES)?;
        Ok(Self {
            base: model.base_score(),
            trees: model.trees().iter().map(|tree| Node::copy(tree.nodes(), 0)).collect(),
        })
    }

    /// `row` must have every feature that [`Self::needs_features`] counts.
    pub fn millis(&self, row: &[f32]) -> f64 {
        self.trees.iter().fold(f64::from(self.base), |sum, tree| sum + f64::from(tree.leaf(row))).exp()
    }

    pub fn needs_features(&self) -> usize {
        self.trees.iter().map(Node::needs_features).max().unwrap_or(0)
    }
}

impl Node {
    fn copy(nodes: &[hessboost::tree::Node], index: usize) -> Self {
        let node = &nodes[index];
        if node.is_leaf() {
            return Self::Leaf(node.leaf_value);
        }
        let [under, rest] = [node.left, node.right].map(|child| Box::new(Self::copy(nodes, child as usize)));
        Self::Split(node.split_feature as usize, node.split_cond, under, rest)
    }

    fn leaf(&self, row: &[f32]) -> f32 {
        match self {
            Self::Leaf(value) => *value,
            Self::Split(feature, threshold, under, rest) => {
                if row[*feature] < *threshold { under } else { rest }.leaf(row)
            }
        }
    }

    fn needs_features(&self) -> usize {
        match self {
            Self::Leaf(_) => 0,
            Self::Split(feature, _, under, rest) => {
                feature.saturating_add(1).max(under.needs_features()).max(rest.needs_features())
            }
        }
    }
}
