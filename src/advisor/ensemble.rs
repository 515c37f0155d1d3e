//! A ridge regression for each group of trials, fitted without that group. Their spread is the uncertainty.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use ndarray::aview1;
use serde::{Deserialize, Serialize};

use super::{
    example::{Candidate, Example},
    features::Features,
    ridge::Ridge,
};

pub const MIN_GROUPS: usize = 3;
/// The time to fit follows the product of these two.
pub const MAX_GROUPS: usize = 200;
pub const MAX_EXAMPLES: usize = 4000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Ensemble(Vec<Ridge>);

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
        let members: anyhow::Result<_> = groups.into_iter().map(|group| without(group.clone())).collect();
        members.map(Self).and_then(Self::checked).context("the history cannot be fitted")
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
        let (mean, std) = (effects.iter().sum::<f64>() / effects.len() as f64, aview1(&effects).std(0.0));
        effects.sort_by(f64::total_cmp);
        effects.dedup();
        Ok(Prediction { mean, std, min: effects[0], max: effects[effects.len() - 1], distinct_n: effects.len() })
    }
}
