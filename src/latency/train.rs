//! Trains a model, and scores it on time that it has not seen.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::{
    features::{Example, Feature, Metric},
    model::{Estimate, Estimator, FORMAT_VERSION, Model},
};
use crate::{
    api::{Interval, Score, Scores},
    telemetry::Sample,
};

const FOLDS: usize = 5;
/// Two for each fold.
const FEWEST_EXAMPLES: usize = 10;

/// What a person needs to know before trusting a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub format_version: u32,
    pub quantile: f64,
    pub samples: u64,
    pub sources: Vec<String>,
    /// What the samples covered. Outside it, predictions are guesses.
    pub ranges: BTreeMap<Feature, Interval>,
    pub scores: Scores,
}

impl Card {
    pub fn to_yaml(&self) -> anyhow::Result<String> {
        Ok(serde_saphyr::to_string(self)?)
    }
}

/// Samples are taken in order of time if all have one, and otherwise as they come.
pub fn train(mut samples: Vec<Sample>, quantile: f64, sources: Vec<String>) -> anyhow::Result<(Model, Card)> {
    if samples.iter().all(|sample| sample.timestamp.is_some()) {
        samples.sort_by_key(|sample| sample.timestamp);
    }
    let (ttft, ttft_score) = fit_and_score(Metric::Ttft, &samples, quantile)?.unzip();
    let (tpot, tpot_score) = fit_and_score(Metric::Tpot, &samples, quantile)?.unzip();
    ensure!(
        ttft.is_some() || tpot.is_some(),
        "training needs {FEWEST_EXAMPLES} samples that measured the same latency, and there are {} samples in all",
        samples.len()
    );
    let ranges = Metric::Ttft.features().iter().map(|feature| {
        let values = || samples.iter().map(|sample| thousandths(feature.of(&sample.situation)));
        (*feature, Interval { low: values().fold(f64::INFINITY, f64::min), high: values().fold(0.0, f64::max) })
    });
    let scores = Scores { ttft: ttft_score, tpot: tpot_score };
    let card = Card {
        format_version: FORMAT_VERSION,
        quantile,
        samples: samples.len() as u64,
        sources,
        ranges: ranges.collect(),
        scores,
    };
    Ok((Model { format_version: FORMAT_VERSION, quantile, ttft, tpot }, card))
}

fn fit_and_score(metric: Metric, samples: &[Sample], quantile: f64) -> anyhow::Result<Option<(Estimator, Score)>> {
    let examples: Vec<_> = samples.iter().filter_map(|sample| metric.example(sample)).collect();
    if examples.len() < FEWEST_EXAMPLES {
        return Ok(None);
    }
    // Neighbouring requests share their load, so holding out shuffled rows would flatter the model.
    let mut held_out = Vec::new();
    for fold in 0..FOLDS {
        let block = examples.len() * fold / FOLDS..examples.len() * (fold + 1) / FOLDS;
        let estimator = Estimator::fit(metric, [&examples[..block.start], &examples[block.end..]].concat(), quantile)?;
        held_out.extend(examples[block].iter().map(|example| estimator.estimate(&example.situation)));
    }
    let score = score(&examples, &held_out, quantile);
    Ok(Some((Estimator::fit(metric, examples, quantile)?, score)))
}

pub(super) fn score(examples: &[Example], estimates: &[Estimate], quantile: f64) -> Score {
    let mean = |loss: &dyn Fn(f64, &Estimate) -> f64| {
        let total: f64 = examples.iter().zip(estimates).map(|(example, estimate)| loss(example.millis, estimate)).sum();
        thousandths(total / examples.len() as f64)
    };
    Score {
        mape_percent: mean(&|actual, estimate| 100.0 * (estimate.median - actual).abs() / actual.max(1e-3)),
        mae_ms: mean(&|actual, estimate| (estimate.median - actual).abs()),
        pinball_ms: mean(&|actual, estimate| {
            let excess = actual - estimate.quantile;
            (quantile * excess).max((quantile - 1.0) * excess)
        }),
        coverage_percent: mean(&|actual, estimate| if actual <= estimate.quantile { 100.0 } else { 0.0 }),
    }
}

fn thousandths(figure: f64) -> f64 {
    (figure * 1000.0).round() / 1000.0
}
