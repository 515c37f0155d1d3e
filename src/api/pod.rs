//! Where and how the pods of a resource run.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{KeyRef, OBJECT_NAME, any_object, exactly_one_of, rule};

/// Settings for the pods that inferslo makes, each as in a pod's own spec. A change starts no run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PodOptions {
    /// inferslo's own labels come before these.
    pub labels: Option<BTreeMap<String, String>>,
    /// More annotations.
    pub annotations: Option<BTreeMap<String, String>>,
    /// In place of the chart's `jobs.resources`.
    pub resources: Option<AnyObject>,
    /// In place of the chart's `jobs.nodeSelector`.
    pub node_selector: Option<BTreeMap<String, String>>,
    /// In place of the chart's `jobs.tolerations`.
    pub tolerations: Option<Vec<AnyObject>>,
    /// As in a pod's spec.
    pub affinity: Option<AnyObject>,
    /// In place of the chart's `jobs.imagePullSecrets`.
    pub image_pull_secrets: Option<Vec<AnyObject>>,
    /// An account to run as, such as one with a cloud identity. It is given the Role that the pods need.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub service_account_name: Option<String>,
    /// The proxy for downloads and uploads. Each variable replaces that of its name in the chart's `jobs.env`.
    #[schemars(length(max = 3))]
    #[x_kube(validation = rule("self.all(a, self.exists_one(b, b.name == a.name))", "a name is repeated"))]
    pub env: Option<Vec<Variable>>,
    /// Certificates in PEM, which the pods trust beside the image's. In place of the chart's `jobs.ca`.
    #[schemars(length(max = 65_536), regex(pattern = "^$|-----BEGIN CERTIFICATE-----"))]
    #[x_kube(validation = rule("!self.contains('PRIVATE KEY')", "must hold no private key"))]
    pub ca: Option<String>,
}

/// An environment variable. Set exactly one of `value` and `valueFrom`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["value", "valueFrom"]))]
#[non_exhaustive]
pub struct Variable {
    pub name: VariableName,
    /// Whoever can read the resource can read this.
    #[schemars(length(max = 8192))]
    pub value: Option<String>,
    pub value_from: Option<VariableSource>,
}

// Others, such as KUBECONFIG and LD_LIBRARY_PATH, would let a resource's author choose the code that a pod runs.
/// Only these can be set here. The chart's `jobs.env` takes any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum VariableName {
    HttpProxy,
    HttpsProxy,
    NoProxy,
}

/// For a value that holds a password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct VariableSource {
    pub secret_key_ref: KeyRef,
}

/// An object of one of Kubernetes's own types. A field that the type lacks is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct AnyObject(#[schemars(schema_with = "any_object")] pub Map<String, Value>);
