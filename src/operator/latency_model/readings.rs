//! A model's metrics.

use super::status::STALE;
use crate::{
    api::LatencyModelStatus,
    operator::{
        conditions::{READY, find},
        metrics::{Metric, Reading},
    },
};

const IS_READY: Metric =
    Metric::gauge("inferslo_model_ready", &[], "1 while a model is published and, if asked, served.");
const IS_STALE: Metric =
    Metric::gauge("inferslo_model_stale", &[], "1 if the server has changed since it was trained.");
const TRAINED: Metric = Metric::gauge("inferslo_model_trained_timestamp_seconds", &[], "When it was trained.");
const SAMPLES: Metric = Metric::gauge("inferslo_model_samples", &[], "The samples that it was trained on.");
const ERROR: Metric = Metric::gauge("inferslo_model_error_ratio", &["latency"], "Its median's held-out MAPE.");
const COVERAGE: Metric =
    Metric::gauge("inferslo_model_coverage_ratio", &["latency"], "Its quantile's held-out coverage.");

pub fn of(status: &LatencyModelStatus) -> Vec<Reading> {
    let truth = |kind| find(&status.conditions, kind).map(|condition| f64::from(condition.status == "True"));
    let mut readings = vec![
        IS_READY.bare(truth(READY)),
        IS_STALE.bare(truth(STALE)),
        TRAINED.bare(status.trained_at.as_ref().map(|time| time.0.as_second() as f64)),
        SAMPLES.bare(status.samples.map(|samples| samples as f64)),
    ];
    for (latency, score) in status.scores.into_iter().flat_map(|scores| [("ttft", scores.ttft), ("tpot", scores.tpot)])
    {
        readings.push(ERROR.at([latency], score.map(|score| score.mape_percent / 100.0)));
        readings.push(COVERAGE.at([latency], score.map(|score| score.coverage_percent / 100.0)));
    }
    readings.into_iter().flatten().collect()
}
