//! What a run remembers of its target.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::pod_set::PodSet;
use crate::{
    api::{Report, TargetStatus},
    client,
    judge::{Reason, Verdict},
    pod::ConfigMapValue,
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
        let none_succeeded = report.stages.iter().all(|stage| stage.summary.requests.succeeded == 0);
        // A server that takes requests and never answers was reached.
        let was_refused = none_succeeded && !report.failure_examples.contains_key("timeout");
        let explained = match (reason, &self.doubt, &self.route) {
            (Reason::NotServed, _, Some(route)) => {
                reason.because(format!("{message}; see where HTTPRoute {route} and its Gateway send the requests"))
            }
            (Reason::SloMissed | Reason::NothingSucceeded | Reason::AbortOn, Some(doubt), _) if was_refused => {
                Reason::TargetUnusable.because(format!("{doubt}; {message}"))
            }
            (Reason::StartFailed, Some(doubt), _) if message.contains("could not be listed") => {
                Reason::TargetUnusable.because(format!("{doubt}; {message}"))
            }
            _ => reason.because(message),
        };
        let crashes = self.pod_set.iter().filter_map(PodSet::crashes_in_words);
        explained.with_warnings(warnings.into_iter().chain(self.warnings.clone()).chain(crashes))
    }
}

impl ConfigMapValue for TargetSnapshot {
    const KEY: &str = "target.json";
}
