//! The lengths of prompts and replies.

use kube::KubeSchema;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{is_default, rule};

/// The most tokens in one part of a prompt, or in one reply.
pub const MAX_TOKENS: u32 = 2_000_000;

/// A number of tokens, drawn from a distribution that is cut off at `min` and `max`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = rule(
    "!has(self.min) || !has(self.max) || self.min <= self.max",
    "min must not be over max",
))]
#[x_kube(validation = rule(
    "!has(self.mean) || ((!has(self.min) || self.min <= self.mean) && (!has(self.max) || self.mean <= self.max))",
    "mean must lie between min and max",
))]
#[x_kube(validation = rule(
    "has(self.mean) || (has(self.distribution) && self.distribution == 'Uniform')",
    "mean is required",
))]
#[x_kube(validation = rule(
    "!has(self.distribution) || self.distribution != 'Uniform' || \
     (has(self.min) && has(self.max) && !has(self.mean) && double(self.stdDev) == 0.0)",
    "Uniform takes min and max, and no mean or stdDev",
))]
#[non_exhaustive]
pub struct Length {
    /// Default: `Normal`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub distribution: Distribution,
    /// The mean of the lengths, before they are cut off.
    #[schemars(range(min = 1, max = MAX_TOKENS))]
    pub mean: Option<u32>,
    /// Their standard deviation. At 0, every length is `mean`.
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

impl Length {
    /// Stands for a field that is left out. No manifest can spell it.
    pub(crate) fn unset() -> Self {
        Self { distribution: Distribution::Normal, mean: Some(0), std_dev: 0.0, min: None, max: None }
    }

    pub(crate) fn is_unset(&self) -> bool {
        *self == Self::unset()
    }
}

/// The shape of a spread of lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Distribution {
    #[default]
    Normal,
    LogNormal,
    Uniform,
}
