//! Varies the costs until simulated runs have the latencies of the measured ones, by damped Gauss-Newton steps.

use std::iter::zip;

use super::{
    parts::{self, FINISH, LATENCY, PARTS, Parts, SPREAD},
    regress::{Regression, regress},
    residuals::{residuals, weights},
    subject::Subject,
};
use crate::{
    base::{LeastSquares, dot},
    engine::{limits::Limits, quantiles::median},
};

/// A residual past this counts only by its size.
const OUTLIER: f64 = 0.1;
/// The weight of the regression's rows, which no chance of the simulation moves.
const REGRESSION_WEIGHT: f64 = 3.0;
/// The weights that keep what the runs hardly show near the regression's value, and the front end small.
const PULLS: [f64; 2] = [0.2, 0.01];
/// In units. Each term of the front end is tried alone at these sizes, for a start.
const FRONT_SIZES: [f64; 4] = [0.1, 0.25, 0.6, 1.5];
/// In units. A simulation moves in jumps, so the differences are wide, and of another width each round.
const WIDTHS: [f64; 3] = [0.03, 0.01, 0.06];
const DAMPINGS: [f64; 4] = [0.02, 0.2, 0.7, 3.0];
const ROUNDS: usize = 8;
/// Runs with fewer requests than this in all are simulated several times, to even out chance.
const ENOUGH_REQUESTS: usize = 4000;
const MAX_SEEDS: usize = 3;
/// Only open loops show how late tokens are seen, so among many closed ones each counts up to so many times.
const MOST_BOOST: f64 = 4.0;

#[derive(Clone)]
pub struct Problem<'a> {
    pub subjects: Vec<&'a Subject<'a>>,
    pub limits: Limits,
    units: Parts,
    /// The regression's.
    pub start: Parts,
    /// The parts that are varied.
    free: Vec<usize>,
    prior: LeastSquares,
    /// Of the residuals.
    weights: Vec<f64>,
    seeds: u64,
}

pub struct Solution {
    pub parts: Parts,
    /// Of the simulations alone.
    pub misfit: f64,
    loss: f64,
    residuals: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(subjects: Vec<&'a Subject<'a>>, limits: Limits) -> Self {
        let units = std::array::from_fn(|part| subjects.iter().map(|it| it.units[part]).fold(f64::INFINITY, f64::min));
        let Regression { parts: mut start, has_spread, squares, .. } = regress(&subjects, &units);
        let pause_ms = median(subjects.iter().filter_map(|subject| subject.pause_ms));
        start[FINISH] = pause_ms.unwrap_or(0.0);
        let is_fixed = |part| (part == SPREAD && !has_spread) || (part == FINISH && pause_ms.is_some());
        let free = Vec::from_iter((0..PARTS).filter(|part| units[*part].is_finite() && !is_fixed(*part)));
        let mut prior = squares.times(REGRESSION_WEIGHT);
        for &part in &free {
            let (target, weight) = if part < LATENCY { (start[part], PULLS[0]) } else { (0.0, PULLS[1]) };
            prior.pull(part, target, weight / units[part].powi(2));
        }
        let requests: usize = subjects.iter().map(|subject| subject.run.requests.len()).sum();
        let seeds = (ENOUGH_REQUESTS / requests).clamp(1, MAX_SEEDS) as u64;
        let is_open = |subject: &Subject| subject.run.concurrency.is_none();
        let [open, closed] =
            [true, false].map(|kind| subjects.iter().filter(|it| is_open(it) == kind).map(|it| it.weight).sum::<f64>());
        let boost = |subject: &Subject| if is_open(subject) { (closed / open).clamp(1.0, MOST_BOOST) } else { 1.0 };
        let weights = subjects.iter().flat_map(|subject| weights(subject).map(|it| it * boost(subject))).collect();
        Self { subjects, limits, units, start, free, prior, weights, seeds }
    }

    pub fn solve(&self) -> Solution {
        let with =
            |part: usize, size: f64| self.at(changed(self.start, part, self.start[part] + size * self.units[part]));
        let front = self.free.iter().filter(|part| **part >= LATENCY);
        let other_start = front.flat_map(|part| FRONT_SIZES.map(|size| with(*part, size))).reduce(better);
        let first = self.descend(self.start, ROUNDS);
        other_start.into_iter().map(|start| self.descend(start.parts, ROUNDS)).fold(first, better)
    }

    pub fn best_of(&self, [one, other]: [Parts; 2]) -> Parts {
        better(self.at(one), self.at(other)).parts
    }

    pub fn descend(&self, start: Parts, rounds: usize) -> Solution {
        let (mut solution, mut idle_rounds) = (self.at(start), 0);
        for width in WIDTHS.into_iter().cycle().take(rounds) {
            let (squares, parts, loss) = (self.linearised(&solution, width), solution.parts, solution.loss);
            let damped = |damping: f64| {
                let (mut squares, mut next) = (squares.clone(), parts);
                self.free
                    .iter()
                    .for_each(|&part| squares.pull(part, parts[part], (damping / self.units[part]).powi(2)));
                squares.solve(&mut next);
                self.at(next)
            };
            solution = DAMPINGS.into_iter().map(damped).fold(solution, better);
            idle_rounds = if loss - solution.loss > solution.misfit / 50.0 { 0 } else { idle_rounds + 1 };
            if idle_rounds == 2 {
                break;
            }
        }
        solution
    }

    fn at(&self, parts: Parts) -> Solution {
        let of_run = |subject: &&Subject| residuals(subject, self.limits, parts::costs(&parts), self.seeds);
        let residuals = Vec::from_iter(self.subjects.iter().flat_map(of_run));
        let huber = |size: f64| if size < OUTLIER { size * size } else { OUTLIER * (2.0 * size - OUTLIER) };
        let misfit = zip(&residuals, &self.weights).map(|(residual, weight)| huber(residual.abs()) * weight).sum();
        Solution { parts, misfit, loss: misfit + self.prior.loss(&parts), residuals }
    }

    fn linearised(&self, Solution { parts, residuals, .. }: &Solution, width: f64) -> LeastSquares {
        let mut slopes = vec![[0.0; PARTS]; residuals.len()];
        for &part in &self.free {
            let width = width * self.units[part] * if part < LATENCY { 1.0 } else { 3.0 };
            let [low, high] = [(parts[part] - width).max(0.0), parts[part] + width];
            let at = |value| {
                if value == parts[part] { residuals.clone() } else { self.at(changed(*parts, part, value)).residuals }
            };
            zip(&mut slopes, zip(at(low), at(high)))
                .for_each(|(row, (below, above))| row[part] = (above - below) / (high - low));
        }
        let mut squares = self.prior.clone();
        for (row, (residual, weight)) in zip(&slopes, zip(residuals, &self.weights)) {
            squares.add(row, dot(row, parts) - residual, weight * (OUTLIER / residual.abs()).min(1.0));
        }
        squares
    }
}

fn changed(mut parts: Parts, part: usize, value: f64) -> Parts {
    parts[part] = value;
    parts
}

fn better(one: Solution, other: Solution) -> Solution {
    if other.loss < one.loss { other } else { one }
}
