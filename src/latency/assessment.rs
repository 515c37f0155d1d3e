//! How well a model predicts, and when that is poorly.

use anyhow::ensure;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{features::Metric, model::Model, score::score};
use crate::{
    api::{Score, Scores},
    measure::Sample,
};

const POOR_ERROR_PERCENT: f64 = 30.0;
/// In percentage points, either way.
const POOR_COVERAGE_GAP: f64 = 5.0;

/// A model's scores on samples that it was given after its training.
#[skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Assessment {
    pub quantile: f64,
    pub samples: usize,
    /// Those outside what the model knows, if its file says.
    pub samples_outside: Option<usize>,
    pub scores: Scores,
}

impl Model {
    pub fn assess(&self, samples: &[Sample]) -> anyhow::Result<Assessment> {
        ensure!(!samples.is_empty(), "there are no samples");
        let [ttft, tpot] = Metric::ALL.map(|metric| {
            let examples: Vec<_> = samples.iter().filter_map(|sample| metric.example(sample)).collect();
            let estimator = self.estimator(metric).filter(|_| !examples.is_empty())?;
            Some(score(&examples, &estimator.estimates_of(&examples), self.quantile))
        });
        ensure!(ttft.or(tpot).is_some(), "no sample measured a latency that the model predicts");
        let situations: Vec<_> = samples.iter().map(|sample| sample.situation).collect();
        let samples_outside = self.known().map(|known| known.count_outside(&situations));
        Ok(Assessment {
            quantile: self.quantile,
            samples: samples.len(),
            samples_outside,
            scores: Scores { ttft, tpot },
        })
    }
}

impl Assessment {
    pub fn warnings(&self) -> Vec<String> {
        let outside = self.samples_outside.filter(|outside| *outside > 0);
        let outside =
            outside.map(|count| format!("{count} of {} samples are outside what the model knows", self.samples));
        self.scores.faults(Some(self.quantile)).into_iter().chain(outside).collect()
    }
}

impl Scores {
    /// Coverage is judged only against a `quantile` that these samples should have had.
    pub(crate) fn faults(&self, quantile: Option<f64>) -> Vec<String> {
        let faults = |(metric, Score { mape_percent, coverage_percent, .. }): (Metric, Score)| {
            let error = (mape_percent > POOR_ERROR_PERCENT)
                .then(|| format!("{metric} is predicted poorly, with a mean error of {mape_percent:.0}%"));
            let missed = quantile.filter(|quantile| (coverage_percent - 100.0 * quantile).abs() > POOR_COVERAGE_GAP);
            let coverage =
                missed.map(|it| format!("the {it} quantile of {metric} covers {coverage_percent:.1}% of requests"));
            error.into_iter().chain(coverage)
        };
        let scores = Metric::ALL.into_iter().zip([self.ttft, self.tpot]);
        scores.filter_map(|(metric, score)| Some((metric, score?))).flat_map(faults).collect()
    }
}
