//! One simulation that stands for many. An average of each request would be no run that could happen, and too even.

use std::iter::zip;

use super::{
    figures::Figures,
    limits::Limits,
    quantiles::median,
    replica::Costs,
    run::Run,
    simulation::{Simulated, simulate},
};
use crate::base::Seed;

const MAX_DRAWS: usize = 25;
/// In all draws together. Long runs differ little from each other.
const MAX_REQUESTS: usize = 20_000;

/// The draw whose figures are nearest to the medians of all.
pub(super) fn typical(run: &Run, limits: Limits, costs: Costs) -> Vec<Simulated> {
    let count = (MAX_REQUESTS / run.requests.len().max(1)).clamp(1, MAX_DRAWS);
    let draws = Vec::from_iter((0..count as u64).map(|seed| simulate(run, limits, costs, Seed(seed))));
    let logs = |draw: &Vec<_>| Figures::simulated(run, draw, |_| true).headline().map(|it| it.map_or(0.0, f64::ln));
    let figures = Vec::from_iter(draws.iter().map(logs));
    let middle: [f64; 5] = std::array::from_fn(|index| median(figures.iter().map(|it| it[index])).unwrap_or(0.0));
    let distance = |figures: &[f64; 5]| zip(figures, middle).map(|(it, middle)| (it - middle).abs()).sum::<f64>();
    let nearest = zip(draws, &figures).min_by(|one, other| distance(one.1).total_cmp(&distance(other.1)));
    nearest.map(|(draw, _)| draw).unwrap_or_default()
}
