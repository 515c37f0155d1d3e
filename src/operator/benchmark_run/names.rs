//! The names and labels of what a run owns.

use crate::{api::BenchmarkRun, operator::owner, pod::JobNames};

/// Marks the ConfigMaps of samples, which are large and which a pass has no need to read.
pub const SAMPLES_LABEL: &str = "inferslo.dev/samples";

/// The names of the children of the latest run.
pub fn names(run: &BenchmarkRun) -> JobNames {
    owner::names(run, run.status.as_ref().and_then(|status| status.run).unwrap_or(0))
}
