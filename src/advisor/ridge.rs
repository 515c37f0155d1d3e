//! One ridge regression on standardised features, in the form in which it is saved.

use anyhow::{Context, ensure};
use linfa::{DatasetBase, traits::Fit};
use linfa_linear::LinearRegression;
use ndarray::{Array1, Array2, ShapeBuilder, aview1, s};
use serde::{Deserialize, Serialize};

const LEAST_DEVIATION: f64 = 1e-12;
const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ridge {
    /// Left out while it is 1, as other tools that read this form expect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema_version: Option<u32>,
    pub feature_names: Vec<String>,
    mean: Vec<f64>,
    scale: Vec<f64>,
    weights: Vec<f64>,
    intercept: f64,
    regularization: f64,
}

impl Ridge {
    /// Least squares with a row of √λ added for each feature is exact ridge. linfa's own ridge only comes near it.
    pub fn fit(
        feature_names: Vec<String>,
        rows: &[Vec<f64>],
        effects: &[f64],
        regularization: f64,
    ) -> anyhow::Result<Self> {
        let (count, width) = (rows.len(), feature_names.len());
        let intercept = aview1(effects).mean().context("there are no examples")?;
        // Laid out by column, which is how the solver walks it.
        let (mut design, mut mean, mut scale) = (Array2::zeros((count + width, width).f()), Vec::new(), Vec::new());
        for (feature, mut standardised) in design.columns_mut().into_iter().enumerate() {
            let column: Array1<f64> = rows.iter().map(|row| row[feature]).collect();
            let (centre, deviation) = (column.sum() / count as f64, column.std(0.0));
            let deviation = if deviation < LEAST_DEVIATION { 1.0 } else { deviation };
            standardised.slice_mut(s![..count]).assign(&((column - centre) / deviation));
            standardised[count + feature] = regularization.sqrt();
            mean.push(centre);
            scale.push(deviation);
        }
        let targets: Array1<f64> = effects.iter().map(|effect| effect - intercept).chain(vec![0.0; width]).collect();
        let fitted = LinearRegression::new().with_intercept(false).fit(&DatasetBase::new(design, targets))?;
        let weights = fitted.params().to_vec();
        Ok(Self { schema_version: None, feature_names, mean, scale, weights, intercept, regularization })
    }

    pub fn check(&self) -> anyhow::Result<()> {
        let version = self.schema_version.unwrap_or(SCHEMA_VERSION);
        ensure!(version == SCHEMA_VERSION, "it has schema_version {version}, and this build reads {SCHEMA_VERSION}");
        for (title, values) in [("mean", &self.mean), ("scale", &self.scale), ("weights", &self.weights)] {
            ensure!(values.len() == self.feature_names.len(), "a member's {title} does not match its features");
            let not_finite = self.feature_names.iter().zip(values).find(|(_, value)| !value.is_finite());
            not_finite.map_or(Ok(()), |(name, _)| Err(anyhow::anyhow!("the {title} of {name} is not finite")))?;
        }
        ensure!(self.scale.iter().all(|scale| *scale > 0.0), "a member has a scale that is not positive");
        ensure!(self.regularization > 0.0, "a member has a regularization that is not positive");
        Ok(())
    }

    pub fn predict(&self, row: &[f64]) -> f64 {
        let standardised =
            row.iter().zip(&self.mean).zip(&self.scale).map(|((value, mean), scale)| (value - mean) / scale);
        let change: f64 = standardised.zip(&self.weights).map(|(value, weight)| value * weight).sum();
        (self.intercept + change).clamp(-1.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(rows: &[[f64; 3]], effects: &[f64], regularization: f64) -> anyhow::Result<Ridge> {
        let (names, rows) = (["a", "b", "c"].map(String::from), Vec::from_iter(rows.iter().map(Vec::from)));
        let ridge = Ridge::fit(names.into(), &rows, effects, regularization)?;
        ridge.check().map(|()| ridge)
    }

    #[test]
    fn equal_columns_share_their_weight_and_a_constant_one_gets_none() {
        for regularization in [1e-9, 1.0, 1e6] {
            let ridge = fit(&[[1.0, 1.0, 0.1], [3.0, 3.0, 0.1]], &[0.0, 1.0], regularization).unwrap();
            let share = 1.0 / (4.0 + regularization);
            let is_exact = ridge.weights.iter().zip([share, share, 0.0]).all(|(one, other)| (one - other).abs() < 1e-9);
            assert!(is_exact, "{ridge:?}");
        }
    }

    #[test]
    fn one_row_predicts_its_own_effect() {
        assert_eq!(fit(&[[1.0, 2.0, 3.0]], &[0.25], 1.0).unwrap().predict(&[9.0; 3]), 0.25);
    }

    #[test]
    fn no_rows_and_numbers_out_of_range_are_refused() {
        assert!(fit(&[], &[], 1.0).is_err());
        for number in [f64::NAN, f64::INFINITY, 1e200] {
            assert!(fit(&[[number, 1.0, 2.0], [0.0, 2.0, 1.0]], &[0.0, 1.0], 1.0).is_err(), "{number}");
        }
        assert!(fit(&[[0.0; 3], [1.0; 3]], &[0.0, f64::NAN], 1.0).is_err());
    }

    #[test]
    fn any_regularization_gives_a_bounded_effect_or_an_error() {
        for regularization in [5e-324, 1e-300, f64::MAX] {
            let ridge = fit(&[[1.0, 1.0, 0.1], [3.0, 3.0, 0.1]], &[0.0, 1.0], regularization);
            assert!(ridge.iter().all(|ridge| ridge.predict(&[2.5, 2.5, 0.1]).abs() <= 1.0), "{ridge:?}");
        }
    }
}
