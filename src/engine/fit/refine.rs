//! Varies the costs until simulated runs have the latencies of the measured ones, by damped Gauss-Newton steps.

use std::iter::zip;

use super::{
    parts::{self, LATENCY, PARTS, Parts, SPREAD},
    regress::{Regression, regress},
    subject::Subject,
};
use crate::{
    base::{LeastSquares, Seed},
    engine::{
        figures::{Figures, quantile},
        limits::Limits,
        simulation::simulate,
    },
};

const SHARES: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
/// A TTFT that is off by more than this counts only by its size.
const OUTLIER: f64 = 0.1;
/// TPOT and throughput repeat this much better than TTFT.
const STEADIER: f64 = 3.0;
/// In units. A simulation moves in jumps, so the differences are wide, and of another width each round.
const WIDTHS: [f64; 3] = [0.03, 0.01, 0.06];
const DAMPINGS: [f64; 5] = [0.01, 0.1, 0.3, 1.0, 3.0];

pub struct Problem<'a> {
    subjects: &'a [&'a Subject<'a>],
    pub limits: Limits,
    units: Parts,
    regression: Regression,
}

#[derive(Clone)]
pub struct Solution {
    pub parts: Parts,
    pub loss: f64,
    residuals: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub fn new(subjects: &'a [&'a Subject<'a>], limits: Limits) -> Self {
        let unit = |part: usize| subjects.iter().map(|it| it.units[part]).fold(f64::INFINITY, f64::min);
        let units = std::array::from_fn(unit);
        let regression = regress(subjects, &units);
        Self { subjects, limits, units, regression }
    }

    pub fn solve(&self, rounds: usize) -> Solution {
        let plain = self.at(self.regression.parts);
        let single = |(part, size): (usize, f64)| {
            let mut parts = self.regression.parts;
            parts[part] += size * self.units[part];
            self.at(parts)
        };
        let tries = (LATENCY..PARTS).flat_map(|part| [0.1, 0.2, 0.4, 0.8, 1.6].map(|size| (part, size)));
        let other = best(tries.map(single));
        best([Some(plain), other].into_iter().flatten().map(|start| self.descend(start, rounds))).unwrap()
    }

    pub fn descend(&self, mut solution: Solution, rounds: usize) -> Solution {
        let mut idle = 0;
        for width in WIDTHS.into_iter().cycle().take(rounds) {
            let squares = self.linearised(&solution, width);
            let damped = |damping: f64| {
                let mut squares = squares.clone();
                self.free().for_each(|it| squares.pull(it, solution.parts[it], (damping / self.units[it]).powi(2)));
                let parts = squares.solve(solution.parts.to_vec());
                self.at(std::array::from_fn(|part| parts[part]))
            };
            let next = best(DAMPINGS.into_iter().map(damped)).filter(|next| next.loss < solution.loss);
            idle = if next.as_ref().is_some_and(|next| next.loss < solution.loss * 0.99) { 0 } else { idle + 1 };
            solution = next.unwrap_or(solution);
            if idle == WIDTHS.len() {
                break;
            }
        }
        solution
    }

    pub fn at(&self, parts: Parts) -> Solution {
        let residuals = Vec::from_iter(self.subjects.iter().flat_map(|subject| self.residuals(subject, &parts)));
        let huber = |it: f64| if it < OUTLIER { it * it } else { OUTLIER * (2.0 * it - OUTLIER) };
        let misfit: f64 = zip(&residuals, weights()).map(|(it, weight)| huber(it.abs()) * weight).sum();
        let prior: f64 =
            (0..LATENCY).map(|it| ((parts[it] - self.regression.parts[it]) / self.units[it]).powi(2)).sum();
        Solution { parts, loss: misfit + prior, residuals }
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..PARTS).filter(|part| self.units[*part].is_finite() && (*part != SPREAD || self.regression.has_spread))
    }

    fn linearised(&self, solution: &Solution, width: f64) -> LeastSquares {
        let mut slopes = vec![[0.0; PARTS]; solution.residuals.len()];
        for part in self.free() {
            let width = width * self.units[part] * if part < LATENCY { 1.0 } else { 3.0 };
            let ends = [(solution.parts[part] - width).max(0.0), solution.parts[part] + width];
            let [below, above] = ends.map(|value| {
                let mut parts = solution.parts;
                parts[part] = value;
                if parts == solution.parts { solution.residuals.clone() } else { self.at(parts).residuals }
            });
            zip(&mut slopes, zip(below, above)).for_each(|(row, (a, b))| row[part] = (b - a) / (ends[1] - ends[0]));
        }
        let mut squares = LeastSquares::new(PARTS);
        for (row, (residual, weight)) in zip(&slopes, zip(&solution.residuals, weights())) {
            let target = zip(row, &solution.parts).map(|(slope, part)| slope * part).sum::<f64>() - residual;
            squares.add(row, target, weight * (OUTLIER / residual.abs()).min(1.0));
        }
        self.free()
            .filter(|it| *it < LATENCY)
            .for_each(|it| squares.pull(it, self.regression.parts[it], self.units[it].powi(-2)));
        squares
    }

    /// In logarithms, and in the order of [`weights`].
    fn residuals(&self, Subject { run, measured, .. }: &Subject, parts: &Parts) -> Vec<f64> {
        let (limits, costs) = (self.limits.with(run.limits), parts::costs(parts));
        let mut residuals = vec![0.0; 2 * SHARES.len() + 1];
        let seeds = 2.0;
        for seed in 0..seeds as u64 {
            let simulated =
                Figures::simulated(run, &simulate(run, limits, costs, Seed(seed)), |it| it.latency.is_some());
            let off =
                |ours: &[f64], theirs: &[f64], share| Some((quantile(ours, share)? / quantile(theirs, share)?).ln());
            let ttft = SHARES.map(|share| off(&simulated.ttft, &measured.ttft, share).unwrap_or(0.0));
            let tpot = SHARES.map(|share| off(&simulated.tpot, &measured.tpot, share).unwrap_or(0.0) * STEADIER);
            let length = (simulated.length_ms / measured.length_ms).ln() * STEADIER;
            zip(&mut residuals, ttft.into_iter().chain(tpot).chain([length])).for_each(|(sum, it)| *sum += it / seeds);
        }
        residuals
    }
}

/// TTFT, TPOT and the length of each run count alike.
fn weights() -> impl Iterator<Item = f64> {
    [1.0 / SHARES.len() as f64; 2 * SHARES.len()].into_iter().chain([1.0]).cycle()
}

fn best(solutions: impl Iterator<Item = Solution>) -> Option<Solution> {
    solutions.min_by(|one, other| one.loss.total_cmp(&other.loss))
}
