//! The best of some candidates, and whether it clearly is.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use serde::Serialize;

use super::{
    ensemble::{Ensemble, Prediction},
    example::Candidate,
    features::Features,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence {
    /// How many standard deviations the bounds lie from the mean.
    pub z: f64,
    /// The least lead that counts, as a fraction of the requests offered.
    pub margin: f64,
}

#[derive(Debug, Serialize)]
pub struct Choice {
    pub selected_action: String,
    pub confident: bool,
    pub predicted_margin: f64,
    /// Best first.
    pub candidates: Vec<Ranked>,
    pub telemetry_left_out: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranked {
    pub action_id: String,
    pub prediction: Prediction,
    pub lower: f64,
    pub upper: f64,
}

pub fn choose(
    ensemble: &Ensemble,
    candidates: &[Candidate],
    features: &Features,
    Confidence { z, margin }: Confidence,
) -> anyhow::Result<Choice> {
    for (name, value) in [("z", z), ("the margin", margin)] {
        ensure!(value >= 0.0 && value.is_finite(), "{name} must be finite, and not negative");
    }
    let mut ids = BTreeSet::new();
    let rank = |candidate: &Candidate| {
        ensure!(ids.insert(candidate.id.clone()), "two candidates have the id {:?}", candidate.id);
        let prediction @ Prediction { mean, std, .. } = ensemble.predict(candidate, features)?;
        Ok(Ranked { action_id: candidate.id.clone(), prediction, lower: mean - z * std, upper: mean + z * std })
    };
    let mut ranked = candidates.iter().map(rank).collect::<anyhow::Result<Vec<_>>>()?;
    ranked.sort_by(|a, b| b.prediction.mean.total_cmp(&a.prediction.mean).then_with(|| a.action_id.cmp(&b.action_id)));
    let [best, second, ..] = &ranked[..] else {
        bail!("a choice needs two candidates, and there are {}", ranked.len())
    };
    let predicted_margin = best.prediction.mean - second.prediction.mean;
    Ok(Choice {
        selected_action: best.action_id.clone(),
        confident: predicted_margin >= margin && best.lower > second.upper,
        predicted_margin,
        telemetry_left_out: features.left_out.clone(),
        candidates: ranked,
    })
}
