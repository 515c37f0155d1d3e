//! Boosted trees for one quantile of one latency. We store and evaluate them ourselves, so that a model's
//! format outlives the library that trained it.

use std::sync::OnceLock;

use anyhow::ensure;
use hessboost::{config::Monotone, objective::Quantiles, prelude::*};
use serde::Serialize;

use super::{
    features::{Example, FeatureRow, Metric, row},
    leaves::{LeafIndex, MAX_LEAVES},
    tree::{MAX_TERM, Node},
};

const TREES: usize = 200;
/// In a file. The index of more could take any amount of memory.
const MAX_TREES: usize = 1000;

/// The logarithm of the latency in milliseconds is `base` plus one leaf of each tree.
#[derive(Clone, Debug, Serialize)]
pub struct Forest {
    pub(super) base: f32,
    pub(super) trees: Vec<Node>,
    #[serde(skip)]
    index: OnceLock<LeafIndex>,
}

impl PartialEq for Forest {
    fn eq(&self, other: &Self) -> bool {
        (self.base, &self.trees) == (other.base, &other.trees)
    }
}

impl Forest {
    pub fn new(base: f32, trees: Vec<Node>) -> Self {
        Self { base, trees, index: OnceLock::new() }
    }

    pub fn fit(metric: Metric, examples: &[Example], quantile: f64) -> anyhow::Result<Self> {
        let features = metric.features();
        let columns = |example: &Example| row(features, &example.situation).into_iter().take(features.len());
        let rows: Vec<f32> = examples.iter().flat_map(columns).collect();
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
        let weights: Vec<f32> = examples.iter().map(|example| example.weight as f32).collect();
        let model = train(&params, &data.with_weights(&weights)?, TREES)?;
        Ok(Self::new(model.base_score(), model.trees().iter().map(|tree| Node::copy(tree.nodes(), 0)).collect()))
    }

    pub fn millis(&self, rows: &[FeatureRow]) -> impl Iterator<Item = f64> {
        let sums = self.index.get_or_init(|| LeafIndex::new(&self.trees)).sums(rows);
        sums.into_iter().map(|sum| (f64::from(self.base) + sum).exp())
    }

    pub fn check(&self, features: usize) -> anyhow::Result<()> {
        let is_small =
            self.trees.len() <= MAX_TREES && self.trees.iter().all(|tree| tree.splits().count() < MAX_LEAVES);
        ensure!(is_small, "a forest has over {MAX_TREES} trees, or a tree over {MAX_LEAVES} leaves");
        let is_plausible = self.base.abs() <= MAX_TERM && self.trees.iter().all(Node::is_plausible);
        ensure!(is_plausible, "a forest has a number that no latency could give");
        let mut splits = self.trees.iter().flat_map(Node::splits);
        ensure!(splits.all(|(feature, _)| feature < features), "a tree uses a feature that is not listed");
        Ok(())
    }

    pub fn highest_threshold(&self, feature: usize) -> f32 {
        let splits = self.trees.iter().flat_map(Node::splits).filter(|(used, _)| *used == feature);
        splits.map(|(_, threshold)| threshold).fold(0.0, f32::max)
    }
}
