//! The outcome of a run, and why.

use crate::{api::Outcome, base::text::clip};

/// Events hold a kilobyte, and so this much of most text.
const MAX_MESSAGE_CHARS: usize = 800;

/// Every way in which a run ends. These are the reasons of its conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
pub enum Reason {
    SloMet,
    Measured,
    SloMissed,
    NothingSucceeded,
    Regressed,
    BaselineDiffers,
    WithinNoise,
    Uncertain,
    Unproven,
    ShortReplies,
    RequestsHung,
    SendLag,
    ReadLag,
    OutOfSockets,
    TooFewRequests,
    WorkerLost,
    WorkerLate,
    TargetChanged,
    NotServed,
    TargetUnusable,
    TargetNotReady,
    StartFailed,
    Interrupted,
    Suspended,
    Superseded,
    AbortOn,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub reason: Reason,
    pub message: String,
    /// What weakens it, without changing it.
    pub warnings: Vec<String>,
}

impl Reason {
    pub fn because(self, message: impl AsRef<str>) -> Verdict {
        Verdict { reason: self, message: clip(message.as_ref(), MAX_MESSAGE_CHARS), warnings: Vec::new() }
    }
}

impl Verdict {
    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings.into_iter().map(|warning| clip(&warning, MAX_MESSAGE_CHARS)));
        self
    }

    /// The message gives way, if both are too long.
    pub(super) fn followed_by(self, more: &str) -> Self {
        let more = clip(more, MAX_MESSAGE_CHARS / 2);
        let message = clip(&self.message, MAX_MESSAGE_CHARS - more.chars().count() - 2);
        Self { message: format!("{message}; {more}"), ..self }
    }

    /// Whether the run measured what it was meant to, even if too little of it.
    pub fn has_sound_figures(&self) -> bool {
        self.outcome().is_valid() || matches!(self.reason, Reason::WithinNoise | Reason::Uncertain)
    }

    pub fn outcome(&self) -> Outcome {
        use Reason::*;
        match self.reason {
            SloMet => Outcome::SloMet,
            Measured => Outcome::Measured,
            SloMissed | NothingSucceeded => Outcome::SloMissed,
            Regressed => Outcome::Regressed,
            BaselineDiffers | WithinNoise | Uncertain | Unproven | ShortReplies | RequestsHung | SendLag | ReadLag
            | OutOfSockets | TooFewRequests | WorkerLost | WorkerLate | TargetChanged | NotServed => {
                Outcome::Inconclusive
            }
            TargetUnusable | TargetNotReady | StartFailed | Interrupted | Suspended | Superseded | AbortOn => {
                Outcome::Aborted
            }
        }
    }
}
