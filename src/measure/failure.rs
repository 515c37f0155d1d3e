//! Why a request failed.

use serde::{Deserialize, Serialize};

use crate::base::text::clip;

const MAX_MESSAGE_CHARS: usize = 200;
const BEFORE_ADVICE: &str = "; try: ";
pub(super) const HELD_BACK: &str = "load.maxInFlight was reached";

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
    /// It was never sent.
    #[strum(to_string = "skipped")]
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub class: FailureClass,
    pub message: String,
    /// Whether we or a proxy stopped waiting, so that the server may still be at work on it.
    pub abandoned: bool,
    /// Whether it was skipped by the spec's own limit, and not for a fault of this machine.
    pub held_back: bool,
}

impl Failure {
    pub fn held_back() -> Self {
        Self { held_back: true, ..FailureClass::Skipped.because(HELD_BACK) }
    }

    pub fn with_advice(self, advice: &str) -> Self {
        Self { message: format!("{}{BEFORE_ADVICE}{advice}", self.message.replace(BEFORE_ADVICE, "; try ")), ..self }
    }

    /// A message's cause, and any advice.
    pub fn parts_of(message: &str) -> (&str, Option<&str>) {
        message.split_once(BEFORE_ADVICE).map_or((message, None), |(cause, advice)| (cause, Some(advice)))
    }
}

impl FailureClass {
    pub fn because(self, message: impl AsRef<str>) -> Failure {
        let message = clip(message.as_ref(), MAX_MESSAGE_CHARS);
        Failure { class: self, message, abandoned: self.abandons(), held_back: false }
    }

    /// Whether every failure of this class may leave the server at work.
    pub(super) fn abandons(self) -> bool {
        matches!(self, Self::Timeout | Self::Truncated)
    }
}
