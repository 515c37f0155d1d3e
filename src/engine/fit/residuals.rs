//! How far simulations of a run are from what was measured.

use std::iter::zip;

use super::subject::{Subject, first_wave};
use crate::{
    base::Seed,
    engine::{figures::Figures, limits::Limits, quantiles::quantile, replica::Costs, simulation::simulate},
};

const SHARES: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
/// TPOT and throughput repeat this much better than TTFT.
const STEADIER: f64 = 3.0;
/// A first wave of so many requests counts half.
const HALF_A_WAVE: f64 = 4.0;

/// In logarithms, in the order of [`weights`], and averaged over the seeds.
pub fn residuals(subject: &Subject, limits: Limits, costs: Costs, seeds: u64) -> Vec<f64> {
    let Subject { run, measured, .. } = subject;
    let wave = subject.first_wave.len() as f64;
    let mut means = vec![0.0; 3 * SHARES.len() + 1];
    for seed in 0..seeds {
        let requests = simulate(run, limits.with(run.limits), costs, Seed(seed));
        let simulated = Figures::simulated(run, &requests, |sent| sent.latency.is_some());
        let simulated_wave = first_wave(run, requests.iter().map(|request| request.latency));
        let by_quantile = [
            off(&simulated.ttft, &measured.ttft, 1.0),
            off(&simulated_wave, &subject.first_wave, wave / (wave + HALF_A_WAVE)),
            off(&simulated.tpot, &measured.tpot, STEADIER),
        ];
        let length = (simulated.length_ms / measured.length_ms).ln() * STEADIER;
        let all = by_quantile.into_iter().flatten().chain([length]);
        zip(&mut means, all).for_each(|(mean, residual)| *mean += residual / seeds as f64);
    }
    means
}

/// Its TTFT, its first wave, its TPOT and its length count alike.
pub fn weights(subject: &Subject) -> impl Iterator<Item = f64> {
    [subject.weight / SHARES.len() as f64; 3 * SHARES.len()].into_iter().chain([subject.weight])
}

fn off(simulated: &[f64], measured: &[f64], scale: f64) -> [f64; SHARES.len()] {
    let ratio = |share| Some(quantile(simulated, share)? / quantile(measured, share)?).filter(|ratio| *ratio > 0.0);
    SHARES.map(|share| ratio(share).map_or(0.0, |ratio| ratio.ln() * scale))
}
