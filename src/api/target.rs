//! Where a run sends its load.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BASE_URL, OBJECT_NAME, exactly_one_of, rule, yes};

/// The servers to measure. Set exactly one of `url`, `service` and `inferencePool`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["url", "service", "inferencePool"]))]
#[non_exhaustive]
pub struct Target {
    /// The address of one server, such as `http://vllm:8000`. A final `/v1` may be left out.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
    pub url: Option<String>,
    /// A Service in this namespace.
    pub service: Option<ServiceTarget>,
    /// An InferencePool in this namespace, of version v1 or v1alpha2.
    pub inference_pool: Option<PoolTarget>,
    /// The API to call. Replies are streamed.
    #[serde(default)]
    pub protocol: Protocol,
    /// Sends `ignore_eos`, so that replies have the length that the workload asks for.
    #[serde(default = "yes")]
    pub ignore_eos: bool,
}

/// A Service and one of its ports.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ServiceTarget {
    /// The Service's name.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// The Service's port. May be left out if it has only one.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
}

/// An InferencePool and the way into it.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "self.route == 'Gateway' || !(has(self.httpRoute) || has(self.address))",
    "httpRoute and address apply only to route: Gateway",
))]
#[non_exhaustive]
pub struct PoolTarget {
    /// The InferencePool's name.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// `Gateway` measures what clients see. `Pods` calls each pod directly, which gives samples.
    #[serde(default)]
    pub route: Route,
    /// The HTTPRoute to follow. Needed only if several lead to the pool.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub http_route: Option<String>,
    /// The gateway's URL, in place of the address in the Gateway's status.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
    pub address: Option<String>,
}

/// The way into an InferencePool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Route {
    #[default]
    Gateway,
    Pods,
}

/// A model server's API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Protocol {
    #[default]
    OpenAICompletions,
    OpenAIChat,
}

/// What a run found at its target when it started.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TargetStatus {
    /// Where the load went. Absent when it went to each pod directly.
    pub url: Option<String>,
    /// The images that the pods ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// How many pods were serving.
    pub replicas: Option<u32>,
    /// A hash of the pods' images, commands, arguments and accelerators.
    pub fingerprint: Option<String>,
}
