//! Bayesian ridge regression by MacKay's updates, with scikit-learn's priors and stopping rule.

use super::{
    features::{Example, Feature},
    line::{Line, floor},
};
use crate::base::linear::{dot, gram, mean_and_deviation, penalised_inverse};

const PRIOR: f64 = 1e-6;
const TOLERANCE: f64 = 1e-3;
const MAX_ITERATIONS: usize = 300;

struct Fit {
    intercept: f64,
    coefficients: Vec<f64>,
    noise_deviation: f64,
}

/// The mean latency, and the deviation about it. Columns are standardised, as llm-d's are. One that comes out with the
/// wrong sign is dropped and the others are fitted again, so that more load never predicts less latency.
pub fn line(features: &[Feature], examples: &[Example]) -> (Line, f64) {
    let standardised = |feature: &Feature| {
        let column: Vec<_> = examples.iter().map(|example| feature.of(&example.situation)).collect();
        let (mean, deviation) = mean_and_deviation(&column);
        let scale = if deviation > mean * 1e-9 { 1.0 / deviation } else { 0.0 };
        (column.iter().map(|value| value * scale).collect::<Vec<_>>(), scale)
    };
    let (mut columns, scales): (Vec<_>, Vec<_>) = features.iter().map(standardised).unzip();
    let (targets, weights): (Vec<_>, Vec<_>) = examples.iter().map(|example| (example.millis, example.weight)).unzip();
    loop {
        let Fit { intercept, coefficients, noise_deviation } = fit(&columns, &targets, &weights);
        let slowing = |index: &usize| coefficients[*index] * if features[*index].speeds_up() { -1.0 } else { 1.0 };
        match (0..features.len()).filter(|index| slowing(index) < 0.0).min_by(|a, b| slowing(a).total_cmp(&slowing(b)))
        {
            Some(worst) => columns[worst].fill(0.0),
            None => {
                let weights = coefficients.iter().zip(scales).map(|(coefficient, scale)| coefficient * scale).collect();
                return (Line { intercept, weights, floor: floor(examples) }, noise_deviation);
            }
        }
    }
}

fn fit(columns: &[Vec<f64>], targets: &[f64], weights: &[f64]) -> Fit {
    let total: f64 = weights.iter().sum();
    let centred = |values: &[f64]| {
        let mean = dot(values, weights) / total;
        (values.iter().zip(weights).map(|(value, weight)| (value - mean) * weight.sqrt()).collect::<Vec<_>>(), mean)
    };
    let (columns, means): (Vec<_>, Vec<_>) = columns.iter().map(|column| centred(column)).unzip();
    let (targets, target_mean) = centred(targets);
    let gram = gram(&columns);
    let moments: Vec<_> = columns.iter().map(|column| dot(column, &targets)).collect();
    // The coefficients under a penalty, and how many of them the data decides.
    let solve = |penalty: f64| {
        let inverse = penalised_inverse(&gram, penalty);
        let free: f64 = inverse.iter().enumerate().map(|(index, row)| 1.0 - penalty * row[index]).sum();
        (inverse.iter().map(|row| dot(row, &moments)).collect::<Vec<_>>(), free)
    };

    let (mut noise_precision, mut prior_precision) = (1.0 / (dot(&targets, &targets) / total + f64::EPSILON), 1.0);
    let mut previous: Option<Vec<f64>> = None;
    for _ in 0..MAX_ITERATIONS {
        let (coefficients, free) = solve(prior_precision / noise_precision);
        let fitted = |row: usize| columns.iter().zip(&coefficients).map(|(column, by)| column[row] * by).sum::<f64>();
        let squared_error: f64 = targets.iter().enumerate().map(|(row, target)| (target - fitted(row)).powi(2)).sum();
        prior_precision = (free + 2.0 * PRIOR) / (dot(&coefficients, &coefficients) + 2.0 * PRIOR);
        noise_precision = (total - free + 2.0 * PRIOR) / (squared_error + 2.0 * PRIOR);
        let change = |old: Vec<f64>| old.iter().zip(&coefficients).map(|(old, new)| (old - new).abs()).sum::<f64>();
        if previous.take().is_some_and(|old| change(old) < TOLERANCE) {
            break;
        }
        previous = Some(coefficients);
    }
    let (coefficients, _) = solve(prior_precision / noise_precision);
    Fit {
        intercept: target_mean - dot(&means, &coefficients),
        coefficients,
        noise_deviation: noise_precision.powf(-0.5),
    }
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
        for case in fixture["cases"].as_array().unwrap() {
            let ours = fit(&columns, &numbers(&fixture["targets"]), &numbers(&case["weights"]));
            let ours = [ours.coefficients, vec![ours.intercept, ours.noise_deviation]].concat();
            let theirs = numbers(&case["coefficientsInterceptAndDeviation"]);
            assert!(
                ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-6),
                "{ours:?} {theirs:?}"
            );
        }
    }
}
