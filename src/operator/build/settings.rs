//! What the operator's installer decides about the pods that it creates.

use std::collections::BTreeMap;

use anyhow::ensure;
use k8s_openapi::api::core::v1::{EnvVar, LocalObjectReference, ResourceRequirements, Toleration};
use schemars::JsonSchema;
use serde::Deserialize;

use super::environment::check_authorities;
use crate::api::unknown_fields;

#[derive(clap::Args, Clone, Debug)]
pub struct PodSettings {
    /// The image of load pods, trainers and predictors, which must be of this version
    #[arg(long)]
    pub image: String,
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub image_pull_policy: String,
    /// Their requests and limits, as JSON
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| serde_json::from_str::<ResourceRequirements>(json))]
    pub pod_resources: ResourceRequirements,
    /// Their imagePullSecrets, nodeSelector, tolerations, env and ca where spec.pod has none, as JSON
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |json: &str| PodDefaults::parse(json).map_err(|error| format!("{error:#}")))]
    pub pod_defaults: PodDefaults,
    /// Their --log-format
    #[arg(long, default_value = "text", value_parser = ["text", "json"])]
    pub pod_log_format: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PodDefaults {
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    pub node_selector: Option<BTreeMap<String, String>>,
    pub tolerations: Option<Vec<Toleration>>,
    pub env: Vec<EnvVar>,
    pub ca: String,
}

impl PodDefaults {
    pub fn parse(json: &str) -> anyhow::Result<Self> {
        let value = serde_json::from_str(json)?;
        let unknown = unknown_fields::<Self>(&value, "jobs");
        ensure!(unknown.is_empty(), unknown.join("\n"));
        let defaults: Self = serde_path_to_error::deserialize(value)?;
        check_authorities(&defaults.ca).map(|()| defaults)
    }
}

#[cfg(test)]
impl PodSettings {
    /// Those of the cluster tests' operator, which made the objects in the upgrade fixture.
    pub fn for_tests() -> Self {
        Self {
            image: "localhost/inferslo:dev".into(),
            image_pull_policy: "IfNotPresent".into(),
            pod_resources: ResourceRequirements::default(),
            pod_defaults: PodDefaults::default(),
            pod_log_format: "json".into(),
        }
    }
}
