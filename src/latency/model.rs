//! A trained model, its predictions and its file.

use std::{
    io::Read,
    iter::zip,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{estimate::Estimate, estimator::Estimator, features::Metric, known::Known};
use crate::{api::Objective, base, input, measure::Situation};

/// The model's name in a ConfigMap, and so in a directory where one is mounted.
pub const MODEL_FILE: &str = "model.json.gz";
pub(super) const FORMAT_VERSION: u32 = 3;
/// Of a model that no engine taught, which a predictor of that version can still serve.
pub(super) const PLAIN_FORMAT_VERSION: u32 = 2;
pub const MAX_MODEL_MEBIBYTES: u64 = 32;

pub fn model_file(file_or_directory: &Path) -> PathBuf {
    if file_or_directory.is_dir() { file_or_directory.join(MODEL_FILE) } else { file_or_directory.to_owned() }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub(super) format_version: u32,
    pub quantile: f64,
    #[serde(default)]
    pub objective: Objective,
    /// What the quantile was fitted to, if not to the samples.
    pub traffic: Option<String>,
    pub(super) ttft: Option<Estimator>,
    pub(super) tpot: Option<Estimator>,
    pub(super) known: Option<Known>,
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

impl Model {
    pub(super) fn estimator(&self, metric: Metric) -> Option<&Estimator> {
        if metric == Metric::Ttft { self.ttft.as_ref() } else { self.tpot.as_ref() }
    }

    /// A file that does not say is judged by the shape of its TTFT estimator. That takes a while, so keep the answer.
    pub fn known(&self) -> Option<Known> {
        self.known.clone().or_else(|| self.ttft.as_ref()?.evidently_known())
    }

    /// TTFT and TPOT by the model's objective, if it has both.
    pub fn for_gateway(&self, situations: &[Situation]) -> Option<Vec<[f64; 2]>> {
        let [ttfts, tpots] = [self.ttft.as_ref()?, self.tpot.as_ref()?].map(|it| it.estimates(situations));
        let served = |it: Estimate| if self.objective == Objective::Median { it.median } else { it.quantile };
        Some(zip(ttfts, tpots).map(|(ttft, tpot)| [ttft, tpot].map(served)).collect())
    }

    pub fn predict(&self, situation: &Situation) -> Prediction {
        let [ttft, tpot] = Metric::ALL.map(|metric| self.estimator(metric)?.estimates(&[*situation]).pop());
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

        let json = input::whole_text(source, MAX_MODEL_MEBIBYTES)?;
        base::json::check_size(&json).context("it is larger than any model")?;
        let Header { format_version } = serde_json::from_slice(&json).context("it is not an inferslo model")?;
        ensure!(
            (1..=FORMAT_VERSION).contains(&format_version),
            "it has format version {format_version}, and this build reads up to {FORMAT_VERSION}"
        );
        let model: Self = serde_json::from_slice(&json).context("it is damaged")?;
        ensure!((0.5..1.0).contains(&model.quantile), "it is damaged: its quantile is {}", model.quantile);
        let estimators: Vec<_> = model.ttft.iter().chain(&model.tpot).collect();
        ensure!(!estimators.is_empty(), "it is damaged: it has neither ttft nor tpot");
        estimators.into_iter().try_for_each(Estimator::check).context("it is damaged")?;
        Ok(model)
    }
}
