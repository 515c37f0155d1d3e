use serde::{Deserialize, Serialize};

use crate::text::clip;

const MAX_MESSAGE_CHARS: usize = 200;

/// The ways in which a request fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "camelCase")]
pub enum FailureClass {
    #[strum(to_string = "connect")]
    Connect,
    #[strum(to_string = "timeout")]
    Timeout,
    #[strum(to_string = "http429")]
    Http429,
    #[strum(to_string = "http4xx")]
    Http4xx,
    #[strum(to_string = "http5xx")]
    Http5xx,
    /// An error inside a 200.
    #[strum(to_string = "streamError")]
    StreamError,
    #[strum(to_string = "malformed")]
    Malformed,
    /// The reply had no proper end.
    #[strum(to_string = "truncated")]
    Truncated,
    /// This machine could not send it, so the server is not to blame.
    #[strum(to_string = "skipped")]
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
}

impl FailureClass {
    pub fn because(self, message: impl AsRef<str>) -> Failure {
        Failure { class: self, message: clip(message.as_ref(), MAX_MESSAGE_CHARS) }
    }
}
