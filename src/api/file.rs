//! Where a run's files and keys come from.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BASE_URL, DATA_KEY, OBJECT_NAME, exactly_one_of, rule};

/// The model's `tokenizer.json`, which makes prompt lengths exact. Set exactly one of `huggingFace` and `file`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["huggingFace", "file"]))]
#[non_exhaustive]
pub struct TokenizerSource {
    /// A repository on the Hugging Face hub.
    pub hugging_face: Option<HubRepo>,
    /// A file, gzipped or not.
    pub file: Option<FileSource>,
}

/// A repository on the Hugging Face hub.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HubRepo {
    /// Such as `openai-community/gpt2`.
    #[schemars(length(max = 200), regex(pattern = r"^[a-zA-Z0-9][-\w.]*(/[a-zA-Z0-9][-\w.]*)?$"))]
    pub repo: String,
    /// A branch, tag or commit. Default: `main`.
    #[schemars(length(max = 200), regex(pattern = r"^[a-zA-Z0-9][-\w./]*$"))]
    pub revision: Option<String>,
    /// A mirror's URL. Default: `HF_ENDPOINT`, or else the public hub.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
    pub endpoint: Option<String>,
    /// The Secret that holds an access token. Outside a cluster, set `HF_TOKEN`.
    pub token_secret_ref: Option<KeyRef>,
}

/// Where a file is. Set exactly one field.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["configMap", "pvc", "url", "path"]))]
#[non_exhaustive]
pub struct FileSource {
    /// A key of a ConfigMap in this namespace.
    pub config_map: Option<KeyRef>,
    /// A file on a PersistentVolumeClaim in this namespace, which is mounted read-only.
    pub pvc: Option<ClaimFile>,
    /// A file to download. Messages leave out its query, which may hold a signature.
    #[schemars(length(max = 4096), regex(pattern = r"^https?://[^\s/?#@]+(/[^\s#]*)?$"))]
    pub url: Option<String>,
    /// A local file, relative to the manifest. Only for `inferslo run`.
    #[schemars(length(min = 1, max = 4096))]
    pub path: Option<String>,
}

/// One key of a ConfigMap or a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct KeyRef {
    /// The object's name.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// The key within it.
    #[schemars(length(max = 253), regex(pattern = DATA_KEY))]
    pub key: String,
}

/// A file on a PersistentVolumeClaim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[non_exhaustive]
pub struct ClaimFile {
    /// The claim's name.
    #[schemars(length(max = 253), regex(pattern = OBJECT_NAME))]
    pub name: String,
    /// The file's path from the root of the volume.
    #[schemars(length(min = 1, max = 1024))]
    #[x_kube(validation = rule("!self.matches('(^|/)[.][.](/|$)')", "must not contain .."))]
    pub path: String,
}
