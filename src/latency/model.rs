//! A trained model, its predictions and its file.

use std::io::Read;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{
    features::{Example, Feature, Metric, row},
    forest::Forest,
    queues,
};
use crate::{input, telemetry::Situation};

/// The model's name in a ConfigMap, and so in a directory where one is mounted.
pub const MODEL_FILE: &str = "model.json.gz";
pub(super) const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 32 << 20;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub(super) format_version: u32,
    pub(super) quantile: f64,
    pub(super) ttft: Option<Estimator>,
    pub(super) tpot: Option<Estimator>,
}

/// The median and the quantile of one latency.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimator {
    features: Vec<Feature>,
    median: Forest,
    quantile: Forest,
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub median: f64,
    pub quantile: f64,
}

/// A latency that no sample measured is absent.
#[skip_serializing_none]
#[derive(Debug, PartialEq, Serialize)]
pub struct Prediction {
    pub ttft_ms: Option<f64>,
    pub tpot_ms: Option<f64>,
    pub ttft_median_ms: Option<f64>,
    pub tpot_median_ms: Option<f64>,
}

impl Estimator {
    pub fn fit(metric: Metric, mut examples: Vec<Example>, quantile: f64) -> anyhow::Result<Self> {
        if metric == Metric::Ttft {
            examples.extend(queues::stretched(&examples));
        }
        Ok(Self {
            features: metric.features().to_vec(),
            median: Forest::fit(metric, &examples, 0.5)?,
            quantile: Forest::fit(metric, &examples, quantile)?,
        })
    }

    pub fn estimate(&self, situation: &Situation) -> Estimate {
        let row: Vec<_> = row(&self.features, situation).collect();
        let millis = |forest: &Forest| (forest.millis(&row).clamp(1e-3, 1e12) * 1000.0).round() / 1000.0;
        let median = millis(&self.median);
        // The two forests are fitted apart, and can cross where samples are thin.
        Estimate { median, quantile: millis(&self.quantile).max(median) }
    }
}

impl Model {
    pub fn predict(&self, situation: &Situation) -> Prediction {
        let [ttft, tpot] =
            [&self.ttft, &self.tpot].map(|estimator| estimator.as_ref().map(|it| it.estimate(situation)));
        Prediction {
            ttft_ms: ttft.map(|ttft| ttft.quantile),
            tpot_ms: tpot.map(|tpot| tpot.quantile),
            ttft_median_ms: ttft.map(|ttft| ttft.median),
            tpot_median_ms: tpot.map(|tpot| tpot.median),
        }
    }

    pub fn to_json(&self) -> anyhow::Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    /// Reads a model, gzipped or not.
    pub fn read(source: impl Read) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            format_version: u32,
        }

        let mut json = Vec::new();
        input::text(source)?.take(MAX_BYTES + 1).read_to_end(&mut json)?;
        ensure!(json.len() as u64 <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        let Header { format_version } = serde_json::from_slice(&json).context("it is not an inferslo model")?;
        ensure!(
            format_version == FORMAT_VERSION,
            "it has format version {format_version}, and this build reads {FORMAT_VERSION}"
        );
        let model: Self = serde_json::from_slice(&json).context("it is damaged")?;
        let estimators: Vec<_> = model.ttft.iter().chain(&model.tpot).collect();
        ensure!(!estimators.is_empty(), "it is damaged: it has neither ttft nor tpot");
        let whole = |it: &&Estimator| it.median.needs_features().max(it.quantile.needs_features()) <= it.features.len();
        ensure!(estimators.iter().all(whole), "it is damaged: a tree uses a feature that is not listed");
        Ok(model)
    }
}
