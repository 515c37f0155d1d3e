//! Where and how the pods of a resource run.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{OBJECT_NAME, any_object};

/// Settings for the pods that inferslo makes, each as in a pod's own spec. A change starts no run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodOptions {
    /// inferslo's own labels come before these.
    pub labels: Option<BTreeMap<String, String>>,
    /// More annotations.
    pub annotations: Option<BTreeMap<String, String>>,
    /// In place of the chart's `jobs.resources`.
    pub resources: Option<AnyObject>,
    /// As in a pod's spec.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As in a pod's spec.
    pub tolerations: Option<Vec<AnyObject>>,
    /// As in a pod's spec.
    pub affinity: Option<AnyObject>,
    /// As in a pod's spec.
    pub image_pull_secrets: Option<Vec<AnyObject>>,
    /// An account to run as, such as one with a cloud identity. It is given the Role that the pods need.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub service_account_name: Option<String>,
}

/// An object that the API server checks when it makes the pod.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct AnyObject(#[schemars(schema_with = "any_object")] pub Map<String, Value>);
