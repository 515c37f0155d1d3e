//! Bayesian ridge regression by MacKay's updates, with scikit-learn's priors and stopping rule.

use anyhow::ensure;
use linfa_linalg::{eigh::EigValsh, qr::QRInto};
use ndarray::{Array1, Array2, Axis};

use super::{
    features::{Example, Feature},
    line::{Line, floor},
};

const PRIOR: f64 = 1e-6;
const TOLERANCE: f64 = 1e-3;
const MAX_ITERATIONS: usize = 300;
/// As a share of the largest eigenvalue. Rounding would swallow a smaller penalty, and equal columns need one.
const LEAST_PENALTY: f64 = 1e-12;

struct Fit {
    intercept: f64,
    coefficients: Array1<f64>,
    noise_deviation: f64,
}

/// The mean latency, and the deviation about it. Columns are standardised, as llm-d's are. One that comes out with the
/// wrong sign is dropped and the others are fitted again, so that more load never predicts less latency.
pub fn line(features: &[Feature], examples: &[Example]) -> anyhow::Result<(Line, f64)> {
    let value = |(row, column): (usize, usize)| features[column].of(&examples[row].situation);
    let rows = Array2::from_shape_fn((examples.len(), features.len()), value);
    // A column that is constant, or was dropped, has the scale 0.
    let mut scales = Array1::from_iter(rows.columns().into_iter().map(|column| {
        let deviation = column.std(0.0);
        if deviation > column.mean().unwrap_or_default() * 1e-9 { 1.0 / deviation } else { 0.0 }
    }));
    let targets = examples.iter().map(|example| example.millis).collect();
    let weights = examples.iter().map(|example| example.weight).collect();
    loop {
        let Fit { intercept, coefficients, noise_deviation } = fit(&(&rows * &scales), &targets, &weights)?;
        let slowing = |index: &usize| coefficients[*index] * if features[*index].speeds_up() { -1.0 } else { 1.0 };
        let wrong_signs = (0..features.len()).filter(|index| scales[*index] > 0.0 && slowing(index) < 0.0);
        match wrong_signs.min_by(|one, other| slowing(one).total_cmp(&slowing(other))) {
            Some(worst) => scales[worst] = 0.0,
            None => {
                let weights = (coefficients * scales).to_vec();
                return Ok((Line { intercept, weights, floor: floor(examples) }, noise_deviation));
            }
        }
    }
}

fn fit(rows: &Array2<f64>, targets: &Array1<f64>, weights: &Array1<f64>) -> anyhow::Result<Fit> {
    let (total, roots) = (weights.sum(), weights.mapv(f64::sqrt));
    let (means, target_mean) = (weights.dot(rows) / total, weights.dot(targets) / total);
    let (rows, targets) = ((rows - &means) * roots.view().insert_axis(Axis(1)), (targets - target_mean) * &roots);
    let (gram, moments, variance) = (rows.t().dot(&rows), targets.dot(&rows), targets.dot(&targets) / total);
    // The decomposition can panic on a number that is not finite.
    ensure!(variance.is_finite() && gram.iter().all(|cell| cell.is_finite()), "the samples cannot be fitted by a line");
    // Not the eigenvectors: linfa-linalg 0.2 can get those 10% wrong where a column is all but uncorrelated.
    let eigenvalues = gram.eigvalsh()?.mapv(|value| value.max(0.0));
    let least_penalty = LEAST_PENALTY * eigenvalues.iter().copied().fold(0.0, f64::max);
    // The coefficients under a penalty, and how many of them the data decides.
    let solve = |penalty: f64| -> anyhow::Result<(Array1<f64>, f64)> {
        let penalty = penalty.max(least_penalty);
        let penalised = &gram + Array2::<f64>::eye(gram.nrows()) * penalty;
        let coefficients = penalised.qr_into()?.solve(&moments.view().insert_axis(Axis(1)))?.remove_axis(Axis(1));
        Ok((coefficients, eigenvalues.iter().map(|value| value / (value + penalty)).sum()))
    };

    let (mut noise_precision, mut prior_precision) = (1.0 / (variance + f64::EPSILON), 1.0);
    let mut previous: Option<Array1<f64>> = None;
    for _ in 0..MAX_ITERATIONS {
        let (coefficients, free) = solve(prior_precision / noise_precision)?;
        let errors = &targets - rows.dot(&coefficients);
        prior_precision = (free + 2.0 * PRIOR) / (coefficients.dot(&coefficients) + 2.0 * PRIOR);
        noise_precision = (total - free + 2.0 * PRIOR) / (errors.dot(&errors) + 2.0 * PRIOR);
        if previous.take().is_some_and(|old| (old - &coefficients).mapv(f64::abs).sum() < TOLERANCE) {
            break;
        }
        previous = Some(coefficients);
    }
    let (coefficients, _) = solve(prior_precision / noise_precision)?;
    Ok(Fit {
        intercept: target_mean - means.dot(&coefficients),
        coefficients,
        noise_deviation: noise_precision.powf(-0.5),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn fits_match_scikit_learns_with_and_without_weights() {
        let fixture: Value = serde_json::from_str(include_str!("../../tests/fixtures/bayesian-ridge.json")).unwrap();
        let numbers = |value: &Value| from_value::<Vec<f64>>(value.clone()).unwrap();
        let columns: Vec<_> = fixture["columns"].as_array().unwrap().iter().map(numbers).collect();
        let rows = Array2::from_shape_fn((columns[0].len(), columns.len()), |(row, column)| columns[column][row]);
        for case in fixture["cases"].as_array().unwrap() {
            let ours = fit(&rows, &numbers(&fixture["targets"]).into(), &numbers(&case["weights"]).into()).unwrap();
            let ours = [ours.coefficients.to_vec(), vec![ours.intercept, ours.noise_deviation]].concat();
            let theirs = numbers(&case["coefficientsInterceptAndDeviation"]);
            assert!(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-6),
                "{ours:?} {theirs:?}"
            );
        }
    }

    /// Of `count` rows, with the target `3 + 2 * row` but for the last.
    fn fit_of(count: usize, width: usize, cell: fn(f64, usize) -> f64, last: Option<f64>) -> anyhow::Result<Fit> {
        let rows = Array2::from_shape_fn((count, width), |(row, column)| cell(row as f64, column));
        let target = |row: usize| last.filter(|_| row + 1 == count).unwrap_or(3.0 + 2.0 * row as f64);
        fit(&rows, &(0..count).map(target).collect(), &Array1::ones(count))
    }

    #[test]
    fn equal_columns_share_their_weight_and_constant_ones_get_none() {
        for equal in 1..=8 {
            let fit = fit_of(50, equal + 1, |row, column| if column == 0 { 7.0 } else { row }, None).unwrap();
            let shares_are_even = fit.coefficients.iter().skip(1).all(|it| (it - 2.0 / equal as f64).abs() < 1e-3);
            assert!(fit.coefficients[0] == 0.0 && shares_are_even, "{}", fit.coefficients);
            assert!((fit.intercept - 3.0).abs() < 1e-6 && (fit.coefficients.sum() - 2.0).abs() < 1e-6);
        }
    }

    #[test]
    fn one_row_gives_its_own_latency() {
        let fit = fit_of(1, 3, |_, column| column as f64, None).unwrap();
        assert_eq!((fit.intercept, fit.coefficients.to_vec()), (3.0, vec![0.0; 3]));
    }

    #[test]
    fn no_rows_and_numbers_out_of_range_are_refused() {
        assert!(fit_of(0, 3, |row, _| row, None).is_err());
        for target in [f64::NAN, f64::INFINITY, 1e200] {
            assert!(fit_of(9, 3, |row, _| row, Some(target)).is_err(), "{target}");
        }
        let cells: [fn(f64, usize) -> f64; 3] = [|row, _| row * 1e200, |row, _| 1.0 / row, |row, _| (row - 1.0).sqrt()];
        assert!(cells.into_iter().all(|cell| fit_of(9, 3, cell, None).is_err()));
    }
}
