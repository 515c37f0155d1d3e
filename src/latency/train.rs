//! Trains a model, and scores it on time that it has not seen.

use std::{collections::BTreeMap, ops::Range};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    estimate::Estimate,
    estimator::Estimator,
    features::{Example, Feature, Metric, prefix_bucket},
    known::{Known, ranges},
    lesson::{EngineCard, Guide, Lesson},
    model::{FORMAT_VERSION, Model, PLAIN_FORMAT_VERSION},
    score::{quantile_of, score},
};
use crate::{
    api::{Algorithm, DEFAULT_QUANTILE, Interval, Objective, Score, Scores},
    measure::Sample,
};

pub(super) const FOLDS: usize = 5;
/// Two for each fold.
pub(super) const FEWEST_EXAMPLES: usize = 10;
/// A quantile that covers this much less than it should on held-out time is raised, by `MAX_WIDENING` at most. Beyond
/// that the fault is load that the other blocks lack, which the final model has seen.
const COVERAGE_SHORTFALL: f64 = 0.02;
const MAX_WIDENING: f64 = 1.25;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Recipe {
    pub algorithm: Algorithm,
    pub objective: Objective,
    pub quantile: f64,
    pub weight_by_prefix_bucket: bool,
}

impl Default for Recipe {
    fn default() -> Self {
        let (algorithm, objective) = Default::default();
        Self { algorithm, objective, quantile: DEFAULT_QUANTILE, weight_by_prefix_bucket: false }
    }
}

/// What a person needs to know before trusting a model.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub format_version: u32,
    pub quantile: f64,
    #[serde(default)]
    pub algorithms: BTreeMap<Metric, Algorithm>,
    pub samples: u64,
    pub newest_sample: Option<Timestamp>,
    pub sources: Vec<String>,
    /// What the samples covered. Outside it, predictions are the engine's, or else guesses.
    pub ranges: BTreeMap<Feature, Interval>,
    pub scores: Scores,
    pub engine: Option<EngineCard>,
}

impl Card {
    pub fn to_yaml(&self) -> anyhow::Result<String> {
        Ok(serde_saphyr::to_string(self)?)
    }
}

pub struct Candidate {
    pub model: Model,
    pub card: Card,
    pub(super) held_out: BTreeMap<Metric, HeldOut>,
}

/// Each example in order, and what a model that had not seen its block made of it.
pub(super) struct HeldOut {
    pub examples: Vec<Example>,
    pub estimates: Vec<Estimate>,
}

struct Learner<'a> {
    metric: Metric,
    quantile: f64,
    lesson: Option<&'a Lesson>,
}

struct CrossValidation {
    algorithm: Algorithm,
    estimates: Vec<Estimate>,
    widening: f64,
    score: Score,
}

/// Samples are taken in order of time if all have one, and otherwise as they come. Only they are scored.
pub fn train(
    mut samples: Vec<Sample>,
    recipe: Recipe,
    sources: Vec<String>,
    guide: Option<Guide>,
) -> anyhow::Result<Candidate> {
    if samples.iter().all(|sample| sample.timestamp.is_some()) {
        samples.sort_by_key(|sample| sample.timestamp);
    }
    let examples = Metric::ALL.map(|metric| (metric, examples(metric, &samples, recipe.weight_by_prefix_bucket)));
    let examples: BTreeMap<_, _> = examples.into_iter().filter(|(_, it)| it.len() >= FEWEST_EXAMPLES).collect();
    ensure!(
        !examples.is_empty(),
        "training needs {FEWEST_EXAMPLES} samples that measured the same latency, and there are {} samples in all",
        samples.len()
    );
    let metrics: Vec<_> = examples.keys().copied().collect();
    let (lessons, engine) = guide.map(|guide| guide.teach(&metrics, &samples)).unzip();
    let lessons = lessons.unwrap_or_default();
    let (mut estimators, mut scores, mut algorithms, mut held_out) =
        <(BTreeMap<_, _>, BTreeMap<_, _>, BTreeMap<_, _>, BTreeMap<_, _>)>::default();
    for (metric, examples) in examples {
        let learner = Learner { metric, quantile: recipe.quantile, lesson: lessons.get(&metric) };
        let CrossValidation { algorithm, estimates, widening, score } = learner.best(recipe.algorithm, &examples)?;
        let mut estimator = learner.fit(algorithm, &examples)?;
        estimator.widen(widening);
        estimator.check().with_context(|| format!("the samples gave no usable {metric} model"))?;
        estimators.insert(metric, estimator);
        scores.insert(metric, score);
        algorithms.insert(metric, algorithm);
        held_out.insert(metric, HeldOut { examples, estimates });
    }
    let format_version = if lessons.is_empty() { PLAIN_FORMAT_VERSION } else { FORMAT_VERSION };
    let traffic = engine.as_ref().and_then(|engine| engine.traffic.clone());
    let situations = samples.iter().map(|sample| sample.situation);
    let card = Card {
        format_version,
        quantile: recipe.quantile,
        algorithms,
        samples: samples.len() as u64,
        newest_sample: samples.iter().filter_map(|sample| sample.timestamp).max(),
        sources,
        ranges: ranges(Metric::Ttft.features(), situations.clone()),
        scores: Scores { ttft: scores.remove(&Metric::Ttft), tpot: scores.remove(&Metric::Tpot) },
        engine,
    };
    let [ttft, tpot] = Metric::ALL.map(|metric| estimators.remove(&metric));
    let model = Model {
        format_version,
        quantile: recipe.quantile,
        objective: recipe.objective,
        ttft,
        tpot,
        traffic,
        known: Some(Known::of(situations.chain(lessons.values().flat_map(Lesson::situations)))),
    };
    Ok(Candidate { model, card, held_out })
}

pub(super) fn examples(metric: Metric, samples: &[Sample], weight_by_prefix_bucket: bool) -> Vec<Example> {
    let mut examples: Vec<_> = samples.iter().filter_map(|sample| metric.example(sample)).collect();
    if weight_by_prefix_bucket && metric == Metric::Ttft {
        let mut counts = [0.0; 4];
        examples.iter().for_each(|example| counts[prefix_bucket(&example.situation)] += 1.0);
        let mean = counts.iter().map(|count| count / (count + 1.0)).sum::<f64>() / examples.len() as f64;
        examples.iter_mut().for_each(|it| it.weight = 1.0 / (counts[prefix_bucket(&it.situation)] + 1.0) / mean);
    }
    examples
}

impl Learner<'_> {
    fn fit(&self, algorithm: Algorithm, examples: &[Example]) -> anyhow::Result<Estimator> {
        match self.lesson {
            Some(lesson) => lesson.fit(self.metric, algorithm, examples, self.quantile),
            None => Estimator::fit(self.metric, algorithm, examples, self.quantile, None),
        }
    }

    /// The median and the quantile count alike, each against the first algorithm's.
    fn best(&self, algorithm: Algorithm, examples: &[Example]) -> anyhow::Result<CrossValidation> {
        let algorithms = match algorithm {
            // No line spans all that an engine teaches, and scores on the samples alone would not show that.
            Algorithm::Auto if self.lesson.is_some() => vec![Algorithm::BoostedTrees],
            Algorithm::Auto => vec![Algorithm::BoostedTrees, Algorithm::Ridge, Algorithm::BayesianRidge],
            chosen => vec![chosen],
        };
        let validations = algorithms.into_iter().map(|algorithm| self.cross_validate(algorithm, examples));
        let validations = validations.collect::<anyhow::Result<Vec<_>>>()?;
        let first = validations[0].score;
        let loss = |CrossValidation { score, .. }: &CrossValidation| {
            score.mape_percent / first.mape_percent.max(1e-3) + score.pinball_ms / first.pinball_ms.max(1e-3)
        };
        validations.into_iter().min_by(|one, other| loss(one).total_cmp(&loss(other))).context("there is no algorithm")
    }

    fn cross_validate(&self, algorithm: Algorithm, examples: &[Example]) -> anyhow::Result<CrossValidation> {
        let quantile = self.quantile;
        // Neighbouring requests share their load, so holding out shuffled rows would flatter the model.
        let blocks = (0..FOLDS).map(|fold| examples.len() * fold / FOLDS..examples.len() * (fold + 1) / FOLDS);
        let mut estimates = Vec::new();
        for block in blocks.clone() {
            let estimator = self.fit(algorithm, &[&examples[..block.start], &examples[block.end..]].concat())?;
            estimates.extend(estimator.estimates_of(&examples[block]));
        }
        let ratios: Vec<_> =
            examples.iter().zip(&estimates).map(|(example, estimate)| example.millis / estimate.quantile).collect();
        let widening_without = |block: Range<usize>| {
            let others = || ratios[..block.start].iter().chain(&ratios[block.end..]).copied();
            let falls_short = quantile_of(others(), quantile - COVERAGE_SHORTFALL) > 1.0;
            // A quantile that is fitted to some traffic need not cover the samples'.
            if falls_short && !self.lesson.is_some_and(Lesson::has_traffic) {
                quantile_of(others(), quantile).min(MAX_WIDENING)
            } else {
                1.0
            }
        };
        for block in blocks {
            let widening = widening_without(block.clone());
            estimates[block].iter_mut().for_each(|estimate| estimate.quantile *= widening);
        }
        Ok(CrossValidation {
            algorithm,
            widening: widening_without(0..0),
            score: score(examples, &estimates, quantile),
            estimates,
        })
    }
}
