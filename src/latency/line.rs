//! Linear estimates. Unlike trees they reach beyond their data, and need little of it.

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::{
    features::{Example, Feature},
    score::quantile_of,
};

/// The penalty on a term that by itself would explain every example, in examples that are off by 100%.
const RIDGE_PENALTY: f64 = 0.01;
const SWEEPS: usize = 2000;

/// In milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub intercept: f64,
    pub weights: Vec<f64>,
    pub floor: f64,
}

impl Line {
    /// Ridge regression on relative error with no negative coefficient, by coordinate descent.
    pub fn ridge(features: &[Feature], examples: &[Example]) -> Self {
        let width = features.len() + 1;
        let (mut gram, mut sums) = (vec![vec![0.0; width]; width], vec![0.0; width]);
        // One freak of a microsecond would otherwise outweigh all other examples.
        let least_scale = quantile_of(examples.iter().map(|example| example.millis), 0.1) / 3.0;
        for Example { situation, millis, weight } in examples {
            let scale = millis.max(least_scale);
            // The effective tokens carry the prefix score's effect, and with the right sign.
            let terms = features.iter().map(|feature| if feature.speeds_up() { 0.0 } else { feature.of(situation) });
            let row: Vec<_> = terms.chain([1.0]).map(|term| term / scale).collect();
            for (index, term) in row.iter().enumerate() {
                sums[index] += weight * term * millis / scale;
                gram[index].iter_mut().zip(&row).for_each(|(cell, other)| *cell += weight * term * other);
            }
        }
        (0..features.len()).for_each(|index| gram[index][index] *= 1.0 + RIDGE_PENALTY / examples.len() as f64);
        let mut weights = vec![0.0; width];
        for index in (0..width).cycle().take(width * SWEEPS).filter(|index| gram[*index][*index] > 0.0) {
            let explained: f64 = gram[index].iter().zip(&weights).map(|(cell, weight)| cell * weight).sum();
            weights[index] = (weights[index] + (sums[index] - explained) / gram[index][index]).max(0.0);
        }
        Self { intercept: weights.pop().unwrap_or_default(), weights, floor: floor(examples) }
    }

    pub fn at(&self, row: impl Iterator<Item = f64>) -> f64 {
        self.floor.max(self.intercept + self.weights.iter().zip(row).map(|(weight, value)| weight * value).sum::<f64>())
    }

    pub fn check(&self, features: &[Feature]) -> anyhow::Result<()> {
        ensure!(self.weights.len() == features.len(), "a line does not have one weight for each feature");
        ensure!(self.floor > 0.0, "a line's floor is not positive");
        let is_right =
            |(feature, weight): (&Feature, &f64)| if feature.speeds_up() { *weight <= 0.0 } else { *weight >= 0.0 };
        ensure!(features.iter().zip(&self.weights).all(is_right), "a line has a weight of the wrong sign");
        Ok(())
    }

    pub fn scale(&mut self, factor: f64) {
        self.weights.iter_mut().chain([&mut self.intercept, &mut self.floor]).for_each(|term| *term *= factor);
    }
}

/// A line can go below zero, so it stops at half the least latency that was seen.
pub fn floor(examples: &[Example]) -> f64 {
    examples.iter().map(|example| example.millis).reduce(f64::min).unwrap_or_default() / 2.0
}
