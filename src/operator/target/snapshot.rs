//! What a run remembers of its target.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use crate::{api::TargetStatus, client, pod::ConfigMapValue};

/// What was found when a run started, and has to stay so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetSnapshot {
    pub status: TargetStatus,
    #[serde(rename = "census")]
    pub pod_set: Option<PodSet>,
}

impl TargetSnapshot {
    /// Its pods, or where they are not known its address.
    pub fn servers(&self) -> BTreeSet<String> {
        let address = || self.status.url.iter().map(|url| client::root(url).to_owned()).collect();
        self.pod_set.as_ref().map_or_else(address, |pod_set| pod_set.uids.clone())
    }
}

impl ConfigMapValue for TargetSnapshot {
    const KEY: &str = "target.json";
}

/// Which pods a target had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodSet {
    uids: BTreeSet<String>,
}

impl PodSet {
    pub(super) fn of(pods: &[Pod]) -> Self {
        Self { uids: pods.iter().filter_map(ResourceExt::uid).collect() }
    }
}
