//! A first estimate of the costs of a step, straight from the times that were measured.

use std::iter::zip;

use super::{
    parts::{FINISH, PARTS, Parts, SPREAD},
    subject::Subject,
};
use crate::base::{LeastSquares, dot};

const ROUNDS: usize = 6;
/// Errors past this count only by their size: a preempted request has a wait in its decoding.
const OUTLIER: f64 = 0.02;
/// What the runs cannot tell apart from a step's fixed cost is taken to be that.
const RIDGE: f64 = 1e-5;
/// `spread` can stand in for other terms, so it has to leave only so much of the error.
const SPREAD_MUST_LEAVE: f64 = 0.75;

pub struct Regression {
    pub parts: Parts,
    pub has_spread: bool,
    /// The rows, weighted so that a long run counts little more than a short one.
    pub squares: LeastSquares,
    error: f64,
}

pub fn regress(subjects: &[&Subject], units: &Parts) -> Regression {
    let [plain, spread] = [false, true].map(|has_spread| solve(subjects, units, has_spread));
    if spread.error < plain.error * SPREAD_MUST_LEAVE { spread } else { plain }
}

fn solve(subjects: &[&Subject], units: &Parts, has_spread: bool) -> Regression {
    let mut rows = Vec::from_iter(
        subjects.iter().flat_map(|it| it.rows.iter().map(|row| (*row, it.weight / it.rows.len() as f64))),
    );
    rows.iter_mut().for_each(|(row, _)| row[SPREAD] *= f64::from(has_spread));
    let mut errors = vec![0.0; rows.len()];
    let (mut parts, mut squares) = ([0.0; PARTS], LeastSquares::new(PARTS));
    for _ in 0..ROUNDS {
        squares = LeastSquares::new(PARTS);
        zip(&rows, &errors)
            .for_each(|((row, weight), error)| squares.add(row, 1.0, f64::min(OUTLIER / error, 1.0) * weight));
        (1..FINISH).for_each(|part| squares.pull(part, 0.0, RIDGE / units[part].powi(2)));
        squares.solve(&mut parts);
        errors = rows.iter().map(|(row, _)| (dot(row, &parts) - 1.0).abs()).collect();
    }
    Regression { parts, has_spread, squares, error: zip(rows, errors).map(|((_, weight), error)| error * weight).sum() }
}
