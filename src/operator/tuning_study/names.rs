//! The names and labels of what a study owns.

use crate::{api::TuningStudy, operator::owner};

/// On a trial's BenchmarkRun, whose server is not the one that anybody else means.
pub const TRIAL_LABEL: &str = "inferslo.dev/trial";

pub fn study_name(study: &TuningStudy) -> String {
    owner::names(study, study.status.as_ref().and_then(|status| status.study).unwrap_or(0)).0
}

/// Of its copy and of its run.
pub fn trial_name(study: &TuningStudy, number: usize) -> String {
    format!("{}-{number}", study_name(study))
}
