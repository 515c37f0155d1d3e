//! Where a run's results are kept, beyond its status.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BASE_URL, OBJECT_NAME, is_default, rule};

/// Where to keep results. A change starts no run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Output {
    /// A ConfigMap for the last passing report, under `report.json`. It outlives this resource.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub config_map: Option<String>,
    pub bucket: Option<Bucket>,
    /// Whether each record has the gaps between its tokens, which makes it several times as large. Default: false.
    #[serde(default, skip_serializing_if = "is_default")]
    pub token_gaps: bool,
}

/// A place in S3 or GCS for the report and the record of each request.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "self.url.startsWith('s3:') || !has(self.region)",
    "region applies only to s3://",
))]
#[non_exhaustive]
pub struct Bucket {
    /// Such as `s3://bench/chat` or `gs://bench/chat`. Each run gets a folder under it.
    #[schemars(length(max = 512), regex(pattern = r"^(s3|gs)://[a-z0-9][-a-z0-9._]*(/[\w=][-\w.=]*)*/?$"))]
    pub url: String,
    /// The address of a server other than Amazon's or Google's.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
    pub endpoint: Option<String>,
    /// Default: `us-east-1`.
    #[schemars(length(max = 64), regex(pattern = r"^[-a-zA-Z0-9]+$"))]
    pub region: Option<String>,
    /// A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or with `GOOGLE_SERVICE_ACCOUNT_KEY`.
    /// Default: the identity that the cloud gives the pod.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub credentials_secret: Option<String>,
}
