//! What a run remembers of its target.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::pod_set::PodSet;
use crate::{
    api::{Report, TargetStatus},
    client,
    judge::{Reason, Verdict},
    measure::FailureClass,
    pod::ConfigMapValue,
    run::listed_no_models,
};

/// What was found when a run started, and has to stay so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetSnapshot {
    pub status: TargetStatus,
    #[serde(rename = "census")]
    pub pod_set: Option<PodSet>,
    /// The name of the HTTPRoute that was followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// Why our way of calling the servers might fail, however sound they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// By the address of each endpoint.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pod_names: BTreeMap<String, String>,
}

impl TargetSnapshot {
    /// Its pods, or where they are not known its address.
    pub fn servers(&self) -> BTreeSet<String> {
        let address = || self.status.url.iter().map(|url| client::root(url).to_owned()).collect();
        self.pod_set.as_ref().map_or_else(address, |pod_set| pod_set.uids.clone())
    }

    /// Adds to a verdict what only the cluster knows.
    pub fn explain(&self, verdict: Verdict, report: &Report) -> Verdict {
        let Verdict { reason, message, warnings } = verdict;
        let was_refused = match self.route {
            Some(_) => all_failed_as(report, &[FailureClass::Http4xx]),
            None => reached_no_server(report),
        };
        let explained = match (reason, &self.doubt, &self.route) {
            (Reason::NotServed, _, Some(route)) => {
                reason.because(format!("{message}; see where HTTPRoute {route} and its Gateway send the requests"))
            }
            (Reason::SloMissed | Reason::NothingSucceeded, Some(doubt), _) if was_refused => {
                Reason::TargetUnusable.because(format!("{doubt}; {message}"))
            }
            (Reason::StartFailed, Some(doubt), _) if listed_no_models(&message) => {
                Reason::TargetUnusable.because(format!("{doubt}; {message}"))
            }
            // The stage that was cut short is in no report, so the cause is not known.
            (Reason::AbortOn, Some(doubt), _) => reason.because(message).with_warnings([doubt.clone()]),
            _ => reason.because(message),
        };
        let crashes = self.pod_set.iter().filter_map(PodSet::crashes_in_words);
        explained.with_warnings(warnings.into_iter().chain(self.warnings.clone()).chain(crashes))
    }
}

/// Whether every request failed as it does when a connection is refused, here or at a sidecar.
pub fn reached_no_server(report: &Report) -> bool {
    use FailureClass::{Connect, Http5xx, Malformed, Truncated};
    all_failed_as(report, &[Connect, Truncated, Malformed, Http5xx])
}

fn all_failed_as(report: &Report, classes: &[FailureClass]) -> bool {
    let is_one = |name: &String| classes.iter().any(|class| class.to_string() == *name);
    !report.stages.is_empty()
        && report
            .stages
            .iter()
            .all(|stage| stage.summary.requests.succeeded == 0 && stage.summary.failures.keys().all(is_one))
}

impl ConfigMapValue for TargetSnapshot {
    const KEY: &str = "target.json";
}
