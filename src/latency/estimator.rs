//! The median and the quantile of one latency, by any of the algorithms.

use std::{borrow::Cow, iter::zip};

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use statrs::distribution::{ContinuousCDF, Normal};

use super::{
    bayes,
    estimate::Estimate,
    features::{Example, Feature, MAX_FEATURES, Metric, row},
    forest::Forest,
    growth::Growth,
    known::Known,
    line::Line,
    queues::{self, QueueTail},
    score::{thousandths, weighted_quantile},
    tree::Node,
};
use crate::{
    api::{Algorithm, Interval},
    measure::Situation,
};

const MAX_MILLIS: f64 = 1e12;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    pub(super) features: Vec<Feature>,
    pub(super) median: Regressor,
    pub(super) quantile: Regressor,
    tail: Option<QueueTail>,
    pub(super) growth: Option<Growth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "RegressorFields")]
pub enum Regressor {
    Trees(Forest),
    Line(Line),
}

/// Those of either kind, which are read in one pass.
#[derive(Deserialize)]
struct RegressorFields {
    base: Option<f64>,
    trees: Option<Vec<Node>>,
    intercept: Option<f64>,
    weights: Option<Vec<f64>>,
    floor: Option<f64>,
}

impl TryFrom<RegressorFields> for Regressor {
    type Error = &'static str;

    fn try_from(it: RegressorFields) -> Result<Self, Self::Error> {
        match (it.base.zip(it.trees), it.intercept, it.weights, it.floor) {
            (Some((base, trees)), ..) => Ok(Self::Trees(Forest::new(base as f32, trees))),
            (_, Some(intercept), Some(weights), Some(floor)) => Ok(Self::Line(Line { intercept, weights, floor })),
            _ => Err("an estimate is neither a forest nor a line"),
        }
    }
}

impl Estimator {
    /// With an engine's `growth`, the examples have its long queues too.
    pub fn fit(
        metric: Metric,
        algorithm: Algorithm,
        examples: &[Example],
        quantile: f64,
        growth: Option<Growth>,
    ) -> anyhow::Result<Self> {
        let mut features = metric.features().to_vec();
        if matches!(algorithm, Algorithm::BayesianRidge | Algorithm::Ridge) {
            // Its numbers are names of categories.
            features.retain(|feature| *feature != Feature::PrefillScoreBucket);
        }
        let [median, quantile] = match algorithm {
            Algorithm::BayesianRidge => {
                let (mean, deviation) = bayes::line(&features, examples)?;
                let margin = Normal::standard().inverse_cdf(quantile) * deviation;
                [mean.clone(), Line { intercept: mean.intercept + margin, ..mean }].map(Regressor::Line)
            }
            Algorithm::Ridge => {
                let line = Line::ridge(&features, examples);
                let ratio =
                    |it: &Example| it.millis / line.at(features.iter().map(|feature| feature.of(&it.situation)));
                let scaled = |quantile| {
                    let mut scaled = line.clone();
                    scaled
                        .scale(weighted_quantile(examples.iter().map(|it| (ratio(it), it.weight)).collect(), quantile));
                    Regressor::Line(scaled)
                };
                [0.5, quantile].map(scaled)
            }
            Algorithm::Auto | Algorithm::BoostedTrees => {
                let stretched =
                    if metric == Metric::Ttft && growth.is_none() { queues::stretched(examples) } else { Vec::new() };
                let examples = [examples, &stretched].concat();
                [Forest::fit(metric, &examples, 0.5)?, Forest::fit(metric, &examples, quantile)?].map(Regressor::Trees)
            }
        };
        let mut estimator = Self { features, median, quantile, tail: None, growth };
        estimator.tail = (metric == Metric::Ttft).then(|| QueueTail::fit(examples, estimator.queue_reach())).flatten();
        Ok(estimator)
    }

    /// Many at once take far less time than each by itself.
    pub fn estimates(&self, situations: &[Situation]) -> Vec<Estimate> {
        let within_reach = |growth: Growth| situations.iter().map(|it| growth.within_reach(it)).collect();
        let near: Cow<[Situation]> = self.growth.map_or(situations.into(), within_reach);
        let rows: Vec<_> = near.iter().map(|situation| row(&self.features, situation)).collect();
        let [medians, quantiles] = [&self.median, &self.quantile].map(|regressor| match regressor {
            // Further digits of single-precision leaves are noise.
            Regressor::Trees(forest) => forest.millis(&rows).map(thousandths).collect::<Vec<_>>(),
            Regressor::Line(line) => {
                near.iter().map(|it| line.at(self.features.iter().map(|feature| feature.of(it)))).collect()
            }
        });
        let estimate = |((near, situation), (median, quantile))| {
            let tail = self.tail.map_or(0.0, |tail| tail.millis(situation));
            let beyond = self.growth.map(|growth| growth.beyond(near, situation)).unwrap_or_default();
            let [median, quantile] = [median + tail + beyond.median, quantile + tail + beyond.quantile]
                .map(|sum: f64| if sum.is_nan() { MAX_MILLIS } else { sum.clamp(1e-3, MAX_MILLIS) });
            // The two are fitted apart, and can cross where samples are thin.
            Estimate { median, quantile: quantile.max(median) }
        };
        zip(zip(&*near, situations), zip(medians, quantiles)).map(estimate).collect()
    }

    pub fn estimates_of(&self, examples: &[Example]) -> Vec<Estimate> {
        self.estimates(&Vec::from_iter(examples.iter().map(|example| example.situation)))
    }

    pub fn widen(&mut self, factor: f64) {
        match &mut self.quantile {
            Regressor::Trees(forest) => forest.base += factor.ln() as f32,
            Regressor::Line(line) => line.scale(factor),
        }
    }

    /// Whether it keeps the promises that are made of predictions, as far as that shows without making any.
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(self.features.len() <= MAX_FEATURES, "a feature is listed twice");
        ensure!(self.tail.is_none_or(|tail| tail.each_ms >= 0.0), "a tail makes longer queues faster");
        ensure!(self.growth.is_none_or(|growth| growth.is_sound()), "a growth makes longer prompts faster");
        [&self.median, &self.quantile].into_iter().try_for_each(|regressor| match regressor {
            Regressor::Trees(forest) => forest.check(self.features.len()),
            Regressor::Line(line) => line.check(&self.features),
        })
    }

    /// The tail starts at the longest queue that was seen. Trees split short of the longest prompt, but seldom by half.
    pub fn evidently_known(&self) -> Option<Known> {
        let longest = |feature| {
            let Regressor::Trees(forest) = &self.median else { return None };
            let threshold = forest.highest_threshold(self.features.iter().position(|it| *it == feature)?);
            (threshold > 0.0).then_some(2.0 * f64::from(threshold))
        };
        let highs = [
            (Feature::NumRequestWaiting, self.tail.map(|tail| tail.from.into())),
            (Feature::EffectiveInputTokens, longest(Feature::EffectiveInputTokens)),
        ];
        let ranges =
            highs.into_iter().filter_map(|(feature, high)| Some((feature, Interval { low: 0.0, high: high? })));
        Some(Known(ranges.collect())).filter(|known| !known.0.is_empty())
    }

    fn queue_reach(&self) -> u32 {
        let Some(waiting) = self.features.iter().position(|feature| *feature == Feature::NumRequestWaiting) else {
            return 0;
        };
        let reach = |regressor: &Regressor| match regressor {
            Regressor::Trees(forest) => forest.highest_threshold(waiting) as u32,
            Regressor::Line(line) if line.weights[waiting] > 0.0 => u32::MAX,
            Regressor::Line(_) => 0,
        };
        reach(&self.median).min(reach(&self.quantile))
    }
}
