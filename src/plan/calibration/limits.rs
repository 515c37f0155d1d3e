//! What is known of a server before it is measured.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{api::LatencyModelSpec, engine::KnownLimits};

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ServerLimits {
    pub engine: KnownLimits,
    /// Of a prompt and its reply together.
    pub context_tokens: Option<u32>,
    pub caches_prefixes: Option<bool>,
}

impl ServerLimits {
    pub fn given_in(spec: &LatencyModelSpec) -> Self {
        Self {
            engine: spec.limits.unwrap_or_default().into(),
            context_tokens: spec.target.as_ref().and_then(|target| target.context_tokens),
            caches_prefixes: None,
        }
    }

    /// With `other`'s wherever these have none.
    pub fn or(self, other: Self) -> Self {
        Self {
            engine: self.engine.or(other.engine),
            context_tokens: self.context_tokens.or(other.context_tokens),
            caches_prefixes: self.caches_prefixes.or(other.caches_prefixes),
        }
    }
}
