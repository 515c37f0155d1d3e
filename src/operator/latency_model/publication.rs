//! The record that a trained model carries on its ConfigMap.

use jiff::Timestamp;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use crate::api::{EngineStatus, ReplicaPlan, Scores};

/// On the ConfigMap of each model that is kept.
pub const VERSION_LABEL: &str = "inferslo.dev/model-version";
pub const PUBLICATION_ANNOTATION: &str = "inferslo.dev/publication";

/// What the status says of a published model. It is kept with the model, so the two cannot disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    pub job: String,
    pub generation: i64,
    pub trained_at: Timestamp,
    pub samples: u64,
    pub scores: Scores,
    #[serde(default)]
    pub version: u32,
    pub newest_sample: Option<Timestamp>,
    pub server: Option<String>,
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub engine: Option<EngineStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<ReplicaPlan>,
}

pub fn publication(config_map: &impl ResourceExt) -> Option<Publication> {
    serde_json::from_str(config_map.annotations().get(PUBLICATION_ANNOTATION)?).ok()
}
