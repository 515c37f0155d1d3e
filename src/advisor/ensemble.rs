//! A ridge regression for each group of trials, fitted without that group. Their spread is the doubt.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{
    example::{Candidate, Example},
    features::Features,
};
use crate::base::linear::{dot, gram, mean_and_deviation, penalised_inverse};

pub const MIN_GROUPS: usize = 3;
/// The time to fit follows the product of these two.
pub const MAX_GROUPS: usize = 200;
pub const MAX_EXAMPLES: usize = 4000;
const LEAST_DEVIATION: f64 = 1e-12;
const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ensemble(Vec<Ridge>);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Ridge {
    /// Left out while it is 1, as other tools that read this form expect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema_version: Option<u32>,
    feature_names: Vec<String>,
    mean: Vec<f64>,
    scale: Vec<f64>,
    weights: Vec<f64>,
    intercept: f64,
    regularization: f64,
}

/// Over the members.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub mean: f64,
    pub std: f64,
    pub min: f64,
    pub max: f64,
    pub distinct_n: usize,
}

impl Ensemble {
    pub fn fit(history: &[Example], features: &Features, regularization: f64) -> anyhow::Result<Self> {
        ensure!(regularization > 0.0 && regularization.is_finite(), "the regularization must be positive and finite");
        let groups: BTreeSet<_> = history.iter().map(|example| &example.group).collect();
        ensure!(groups.len() >= MIN_GROUPS, "the history needs three groups (decision_id), and has {}", groups.len());
        ensure!(
            groups.len() <= MAX_GROUPS && history.len() <= MAX_EXAMPLES,
            "the history has over {MAX_GROUPS} groups or {MAX_EXAMPLES} examples"
        );
        let without = |group| {
            let others = history.iter().filter(|example| example.group != group);
            let (rows, effects): (Vec<_>, Vec<_>) = others.map(|it| (features.of(&it.change), it.effect)).unzip();
            Ridge::fit(features.names(), &rows, &effects, regularization)
        };
        let members = groups.into_iter().map(|group| without(group.clone()));
        Self(members.collect()).checked().context("the history cannot be fitted")
    }

    pub fn read(json: &[u8]) -> anyhow::Result<Self> {
        serde_json::from_slice::<Self>(json).context("it is not a saved ensemble")?.checked()
    }

    fn checked(self) -> anyhow::Result<Self> {
        ensure!(self.0.len() >= MIN_GROUPS, "an ensemble needs members for three groups, and it has {}", self.0.len());
        self.0.iter().try_for_each(Ridge::check)?;
        Ok(self)
    }

    pub fn predict(&self, candidate: &Candidate, features: &Features) -> anyhow::Result<Prediction> {
        let (names, row) = (features.names(), features.of(candidate));
        if let Some(theirs) = self.0.iter().map(|member| &member.feature_names).find(|theirs| **theirs != names) {
            let place = names.iter().zip(theirs).take_while(|(ours, theirs)| ours == theirs).count();
            let [ours, theirs] = [&names, theirs].map(|names| names.get(place).map_or("none", String::as_str));
            bail!(
                "the features do not match: the model's feature {} is {theirs}, and the input's is {ours}",
                place + 1
            );
        }
        let mut effects: Vec<_> = self.0.iter().map(|member| member.predict(&row)).collect();
        if candidate.target == candidate.source.setting {
            effects.fill(0.0);
        }
        ensure!(!effects.iter().any(|effect| effect.is_nan()), "the values of {} are too large", candidate.id);
        let (mean, std) = mean_and_deviation(&effects);
        effects.sort_by(f64::total_cmp);
        effects.dedup();
        Ok(Prediction { mean, std, min: effects[0], max: effects[effects.len() - 1], distinct_n: effects.len() })
    }
}

impl Ridge {
    fn fit(feature_names: Vec<String>, rows: &[Vec<f64>], effects: &[f64], regularization: f64) -> Self {
        let (mut mean, mut scale, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for feature in 0..feature_names.len() {
            let column: Vec<_> = rows.iter().map(|row| row[feature]).collect();
            let (centre, deviation) = mean_and_deviation(&column);
            // A column that never varies is exactly zero, whatever rounding made of its mean.
            let is_constant = deviation < LEAST_DEVIATION || column.iter().all(|value| *value == column[0]);
            let deviation = if is_constant { 1.0 } else { deviation };
            columns.push(column.iter().map(|value| (value - centre) / deviation).collect::<Vec<_>>());
            mean.push(centre);
            scale.push(deviation);
        }
        let (intercept, _) = mean_and_deviation(effects);
        let centred: Vec<_> = effects.iter().map(|effect| effect - intercept).collect();
        let moments: Vec<_> = columns.iter().map(|column| dot(column, &centred)).collect();
        let weights = penalised_inverse(&gram(&columns), regularization).iter().map(|row| dot(row, &moments)).collect();
        Self { schema_version: None, feature_names, mean, scale, weights, intercept, regularization }
    }

    fn check(&self) -> anyhow::Result<()> {
        let version = self.schema_version.unwrap_or(SCHEMA_VERSION);
        ensure!(version == SCHEMA_VERSION, "it has schema_version {version}, and this build reads {SCHEMA_VERSION}");
        for (title, values) in [("mean", &self.mean), ("scale", &self.scale), ("weights", &self.weights)] {
            ensure!(values.len() == self.feature_names.len(), "a member's {title} does not match its features");
            let wild = self.feature_names.iter().zip(values).find(|(_, value)| !value.is_finite());
            wild.map_or(Ok(()), |(name, _)| Err(anyhow::anyhow!("the {title} of {name} is not finite")))?;
        }
        ensure!(self.scale.iter().all(|scale| *scale > 0.0), "a member has a scale that is not positive");
        ensure!(self.regularization > 0.0, "a member has a regularization that is not positive");
        Ok(())
    }

    fn predict(&self, row: &[f64]) -> f64 {
        let standardised =
            row.iter().zip(&self.mean).zip(&self.scale).map(|((value, mean), scale)| (value - mean) / scale);
        (self.intercept + dot(&standardised.collect::<Vec<_>>(), &self.weights)).clamp(-1.0, 1.0)
    }
}
