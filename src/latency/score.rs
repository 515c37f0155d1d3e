//! How far estimates are from what happened.

use super::{estimate::Estimate, features::Example};
use crate::api::Score;

pub fn score(examples: &[Example], estimates: &[Estimate], quantile: f64) -> Score {
    let mean = |loss: &dyn Fn(f64, &Estimate) -> f64| {
        let total: f64 = examples.iter().zip(estimates).map(|(example, estimate)| loss(example.millis, estimate)).sum();
        thousandths(total / examples.len() as f64)
    };
    Score {
        mape_percent: mean(&|actual, estimate| 100.0 * (estimate.median - actual).abs() / actual),
        mae_ms: mean(&|actual, estimate| (estimate.median - actual).abs()),
        pinball_ms: mean(&|actual, estimate| {
            let excess = actual - estimate.quantile;
            (quantile * excess).max((quantile - 1.0) * excess)
        }),
        coverage_percent: mean(&|actual, estimate| if actual <= estimate.quantile { 100.0 } else { 0.0 }),
    }
}

/// By nearest rank. Of no ratios, it is 1.
pub fn quantile_of(ratios: impl Iterator<Item = f64>, quantile: f64) -> f64 {
    weighted_quantile(ratios.map(|ratio| (ratio, 1.0)).collect(), quantile)
}

pub fn weighted_quantile(mut ratios: Vec<(f64, f64)>, quantile: f64) -> f64 {
    ratios.sort_unstable_by(|(one, _), (other, _)| one.total_cmp(other));
    let mut left = ratios.iter().map(|(_, weight)| weight).sum::<f64>() * quantile;
    let reaches = |(_, weight): &(f64, f64)| {
        left -= weight;
        left <= 0.0
    };
    ratios.into_iter().find(reaches).map_or(1.0, |(ratio, _)| ratio)
}

pub fn thousandths(figure: f64) -> f64 {
    (figure * 1000.0).round() / 1000.0
}
