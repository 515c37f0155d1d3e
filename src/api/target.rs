//! Where a run sends its load.

use std::collections::BTreeMap;

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

use super::{
    BASE_URL, FileSource, HEADER_NAME, KeyRef, OBJECT_NAME, REQUEST_PATH, TimeUnit, any_object, exactly_one_of,
    is_default, is_yes, rule, yes,
};

/// The servers to measure. Set exactly one of `url`, `service` and `inferencePool`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["url", "service", "inferencePool"]))]
#[x_kube(validation = rule(
    "!has(self.tls) || ((!has(self.url) || self.url.startsWith('https:')) && \
     (!has(self.inferencePool) || !has(self.inferencePool.address) || self.inferencePool.address.startsWith('https:')))",
    "tls needs a url or an address that starts with https",
))]
#[x_kube(validation = rule(
    "!has(self.sloHeaders) || (has(self.sendSloHeaders) && self.sendSloHeaders)",
    "sloHeaders needs sendSloHeaders: true",
))]
#[x_kube(validation = rule(
    "self.protocol != 'JetStreamV1' || !has(self.stream) || self.stream",
    "JetStreamV1 always streams",
))]
#[x_kube(validation = rule(
    "!has(self.url) || !has(self.expectImage)",
    "expectImage needs a service or an inferencePool, since a url has no known pods",
))]
#[x_kube(validation = rule(
    "!has(self.url) || !has(self.expectLabels)",
    "expectLabels needs a service or an inferencePool, since a url has no known pods",
))]
#[x_kube(validation = rule(
    "!has(self.maxTokensField) || self.protocol in ['OpenAICompletions', 'OpenAIChat']",
    "maxTokensField applies only to OpenAICompletions and OpenAIChat",
))]
#[non_exhaustive]
pub struct Target {
    /// The address of one server, such as `http://vllm:8000`. A final `/v1` may be left out.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
    pub url: Option<String>,
    /// A Service in this namespace.
    pub service: Option<ServiceTarget>,
    /// An InferencePool in this namespace, of version v1 or v1alpha2.
    pub inference_pool: Option<PoolTarget>,
    /// An image, as the pods' spec has it. No load is sent until every pod is Ready with a container of it.
    #[schemars(length(min = 1, max = 1024))]
    pub expect_image: Option<String>,
    /// Labels, such as a template's hash. No load is sent until every pod is Ready with all of them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub expect_labels: BTreeMap<String, String>,
    /// The API to call.
    #[serde(default)]
    pub protocol: Protocol,
    /// The whole path and query of each request, such as `/openai/v1/chat/completions?api-version=preview`. Default: the API's own.
    #[schemars(length(max = 2048), regex(pattern = REQUEST_PATH))]
    pub path: Option<String>,
    /// Sends `ignore_eos`, so that replies have the length that the workload asks for.
    #[serde(default = "yes")]
    pub ignore_eos: bool,
    /// The field that limits a reply's length. Default: `max_completion_tokens` for chat, else `max_tokens`.
    pub max_tokens_field: Option<MaxTokensField>,
    /// Whether replies are streamed. If not, there is no TTFT or TPOT. Default: true.
    #[serde(default = "yes", skip_serializing_if = "is_yes")]
    pub stream: bool,
    /// The most tokens of prompt and reply together. Rows of a file past it are left out. Default: what the server says.
    #[schemars(range(min = 2, max = 100_000_000))]
    pub context_tokens: Option<u32>,
    pub metrics: Option<MetricsPage>,
    pub api_key: Option<ApiKey>,
    pub tls: Option<Tls>,
    /// More headers for each request. Whoever can read this resource can read them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub headers: BTreeMap<String, String>,
    /// More fields for each request's body, such as `temperature`. Objects are merged.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schemars(schema_with = "any_object")]
    pub extra_body: Map<String, Value>,
    /// The InferenceObjective that requests name to the gateway.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub objective: Option<String>,
    /// Tells the gateway each request's TTFT and TPOT limits. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub send_slo_headers: bool,
    pub slo_headers: Option<SloHeaders>,
}

impl Target {
    /// With every other field at its default.
    pub(crate) fn at(url: &str) -> Self {
        let (service, inference_pool, expect_image, protocol, context_tokens, api_key, tls) = Default::default();
        let (headers, extra_body, objective, send_slo_headers, slo_headers) = Default::default();
        let (expect_labels, path, max_tokens_field, metrics) = Default::default();
        Self {
            url: Some(url.into()),
            service,
            inference_pool,
            expect_image,
            expect_labels,
            protocol,
            path,
            ignore_eos: yes(),
            max_tokens_field,
            stream: yes(),
            context_tokens,
            metrics,
            api_key,
            tls,
            headers,
            extra_body,
            objective,
            send_slo_headers,
            slo_headers,
        }
    }

    pub(crate) fn streams(&self) -> bool {
        self.stream && self.protocol.has_reply()
    }
}

/// A name under which an OpenAI request limits its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MaxTokensField {
    MaxTokens,
    MaxCompletionTokens,
}

/// Where each server has its Prometheus metrics.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MetricsPage {
    /// Default: `/metrics`, or else `/prometheus/metrics`.
    #[schemars(length(max = 1024), regex(pattern = r"^/[^\s?#]*$"))]
    pub path: Option<String>,
    /// Default: the port that takes the requests.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
}

/// The server's API key. Outside a cluster, set `INFERSLO_API_KEY`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApiKey {
    pub secret_key_ref: KeyRef,
    /// A header that takes the bare key. Default: `Authorization`, after `Bearer`.
    #[schemars(length(max = 128), regex(pattern = HEADER_NAME))]
    pub header: Option<String>,
}

/// Calls the target over TLS.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tls {
    /// The authorities to trust, in PEM, in place of the public ones.
    pub ca: Option<FileSource>,
    /// The name that the server's certificate must have. Default: the one that is called.
    #[schemars(length(min = 1, max = 253))]
    pub server_name: Option<String>,
    /// A Secret with a client certificate in `tls.crt` and its key in `tls.key`.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub client_cert_secret: Option<String>,
}

/// Headers for the limits, in place of the gateway's.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[x_kube(validation = rule("has(self.ttft) || has(self.tpot)", "name a header for ttft, tpot or both"))]
#[non_exhaustive]
pub struct SloHeaders {
    /// The header for the TTFT limit.
    #[schemars(length(max = 128), regex(pattern = HEADER_NAME))]
    pub ttft: Option<String>,
    /// The header for the TPOT limit.
    #[schemars(length(max = 128), regex(pattern = HEADER_NAME))]
    pub tpot: Option<String>,
    /// Default: `ms`.
    pub unit: Option<TimeUnit>,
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
    /// `Service` measures what clients see. `Pods` calls each server directly, which gives samples. Default: `Service`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub route: ServiceRoute,
    pub servers: Option<Servers>,
}

/// The way to a Service's servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum ServiceRoute {
    #[default]
    Service,
    Pods,
}

/// The model servers, where the Service's own pods are a router in front of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Servers {
    /// The labels of their pods, in this namespace.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 32))]
    pub selector: BTreeMap<String, String>,
    /// The port on which they take requests.
    #[schemars(range(min = 1, max = 65535))]
    pub port: u16,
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
    JetStream,
    JetStreamV1,
    #[serde(rename = "TGI")]
    Tgi,
    Triton,
    #[serde(rename = "SGLang")]
    SgLang,
    OpenAIResponses,
    AnthropicMessages,
    OpenAIEmbeddings,
}

impl Protocol {
    /// Whether a prompt is a list of messages, which may hold tools and images.
    pub(crate) fn has_roles(self) -> bool {
        matches!(self, Self::OpenAIChat | Self::OpenAIResponses | Self::AnthropicMessages)
    }

    /// Gateways differ in how they measure a prompt of the other APIs.
    pub(crate) fn gives_samples(self) -> bool {
        !matches!(self, Self::OpenAIResponses | Self::AnthropicMessages | Self::OpenAIEmbeddings)
    }

    /// Whether it is answered in tokens.
    pub(crate) fn has_reply(self) -> bool {
        self != Self::OpenAIEmbeddings
    }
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
    /// A hash of the pods' variables and init containers.
    pub environment: Option<String>,
    /// The values of the pods' label `llm-d.ai/role`, such as `prefill` and `decode`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<String>,
    /// A hash for each template that the pods were made from. `triggers.onRollout` looks out for another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<String>,
}
