//! What a run sends.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BASE_URL, DATA_KEY, OBJECT_NAME, exactly_one_of, rule};

/// The most tokens in one part of a prompt, or in one reply.
pub const MAX_TOKENS: u32 = 2_000_000;
/// The largest seed: every JSON reader holds it exactly.
pub const MAX_SEED: u64 = (1 << 53) - 1;

/// The prompts. Set exactly one of `random` and `sharedPrefix`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = exactly_one_of(&["random", "sharedPrefix"]))]
#[non_exhaustive]
pub struct Workload {
    /// Pins prompts and schedule. A repeated run then hits the server's prefix cache. Default: fresh for each run.
    #[schemars(range(max = MAX_SEED))]
    pub seed: Option<u64>,
    /// Prompts with nothing in common.
    pub random: Option<RandomWorkload>,
    /// Prompts that start with one of a few prefixes, as under a system prompt.
    pub shared_prefix: Option<SharedPrefixWorkload>,
}

/// Prompts with nothing in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RandomWorkload {
    /// The length of a prompt.
    pub input_tokens: Length,
    /// The length of a reply.
    pub output_tokens: Length,
}

/// Prompts made of a shared prefix and a fresh question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SharedPrefixWorkload {
    /// How many different prefixes there are. They get equal shares, in shuffled order.
    #[schemars(range(min = 1, max = 100_000))]
    pub groups: u32,
    /// The length of a prefix, drawn once for each group.
    pub prefix_tokens: Length,
    /// The length of the fresh text after the prefix.
    pub question_tokens: Length,
    /// The length of a reply.
    pub output_tokens: Length,
}

/// A number of tokens, drawn from a normal distribution that is cut off at `min` and `max`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "!has(self.min) || !has(self.max) || self.min <= self.max",
    "min must not be over max",
))]
#[x_kube(validation = rule(
    "(!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max)",
    "mean must lie between min and max",
))]
#[non_exhaustive]
pub struct Length {
    /// The centre of the distribution.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub mean: u32,
    /// Its standard deviation. At 0, every length is `mean`.
    #[serde(default)]
    #[schemars(range(min = 0, max = MAX_TOKENS))]
    pub std_dev: f64,
    /// The shortest length. Default: 1.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub min: Option<u32>,
    /// The longest length.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub max: Option<u32>,
}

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
    /// A file to download.
    #[schemars(length(max = 2048), regex(pattern = BASE_URL))]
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
