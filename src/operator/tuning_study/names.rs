//! The names and labels of what a study owns.

use crate::{
    api::TuningStudy,
    operator::{metrics::Source, owner},
};

/// On a trial's BenchmarkRun, whose server is not the one that anybody else means.
pub const TRIAL_LABEL: &str = "inferslo.dev/trial";

pub fn study_name(study: &TuningStudy) -> String {
    owner::names(study, study.status.as_ref().and_then(|status| status.study).unwrap_or(0)).0
}

/// Of its copy, of its run, and of the ConfigMap that keeps its requests.
pub fn trial_name(study: &TuningStudy, number: usize) -> String {
    format!("{}-{number}", study_name(study))
}

/// Whose forecast it is, and the trial after which it is made.
pub fn forecast_key(study: &TuningStudy) -> (Source, String) {
    (Source::of(study), trial_name(study, study.status.as_ref().map_or(0, |status| status.trials.len())))
}
