//! A first estimate of the costs of a step, straight from the times that were measured.

use std::iter::zip;

use super::{
    parts::{PARTS, Parts, SPREAD},
    subject::Subject,
};
use crate::base::LeastSquares;

const ROUNDS: usize = 5;
/// Errors past this count only by their size: a preempted request has a wait in its decoding.
const OUTLIER: f64 = 0.02;
/// `spread` can stand in for other terms, so it has to leave only so much of the error.
const SPREAD_MUST_LEAVE: f64 = 0.75;

pub struct Regression {
    pub parts: Parts,
    pub has_spread: bool,
    /// Each row's weight, by subject.
    pub weights: Vec<Vec<f64>>,
    error: f64,
}

pub fn regress(subjects: &[&Subject], units: &Parts) -> Regression {
    let [plain, spread] = [false, true].map(|has_spread| solve(subjects, units, has_spread));
    if spread.error < plain.error * SPREAD_MUST_LEAVE { spread } else { plain }
}

fn solve(subjects: &[&Subject], units: &Parts, has_spread: bool) -> Regression {
    let weights = subjects.iter().map(|it| vec![1.0 / it.rows.len() as f64; it.rows.len()]).collect();
    let mut fit = Regression { parts: [0.0; PARTS], has_spread, weights, error: 0.0 };
    for _ in 0..=ROUNDS {
        let mut squares = LeastSquares::new(PARTS);
        for (row, weight) in zip(subjects, &fit.weights).flat_map(|(subject, weights)| zip(&subject.rows, weights)) {
            let mut row = *row;
            row[SPREAD] *= f64::from(has_spread);
            squares.add(&row, 1.0, *weight);
        }
        (1..PARTS).for_each(|part| squares.pull(part, 0.0, 1e-5 / units[part].powi(2)));
        let solution = squares.solve(fit.parts.to_vec());
        fit.parts.copy_from_slice(&solution);
        fit.error = 0.0;
        for (subject, weights) in zip(subjects, &mut fit.weights) {
            for (row, weight) in zip(&subject.rows, weights) {
                let error = (zip(row, &fit.parts).map(|(amount, part)| amount * part).sum::<f64>() - 1.0).abs();
                *weight = (OUTLIER / error).min(1.0) / subject.rows.len() as f64;
                fit.error += error / subject.rows.len() as f64;
            }
        }
    }
    fit
}
