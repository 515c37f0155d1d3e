//! All that a decision about a study rests on.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;

use super::blueprint::Blueprint;
use crate::{advisor::Example, api::BenchmarkRun, operator::background::Work, plan::study::Forecast};

#[derive(Debug)]
pub struct Seen {
    pub is_enabled: bool,
    /// `None` while there is no such Deployment.
    pub blueprint: Option<Result<Blueprint, String>>,
    /// Read only between trials.
    pub history: Result<Vec<Example>, String>,
    /// Those of the open trial.
    pub copy: Option<Pod>,
    pub run: Option<BenchmarkRun>,
    pub blocker: Option<String>,
    /// A Service or a pool that selects the copy, or would.
    pub selected_by: Option<String>,
    /// The names of other trials' copies and runs.
    pub leftovers: BTreeSet<String>,
    /// The names of the ConfigMaps of requests whose study has ended.
    pub spent_requests: Vec<String>,
    /// From the trials so far.
    pub forecast: Work<Forecast>,
}
