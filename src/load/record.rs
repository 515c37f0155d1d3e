//! What became of one request. Every report is built from these.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    client::{Failure, Reply},
    telemetry::{Dropped, Sample},
};

#[derive(Clone, Debug)]
pub struct Record {
    pub position: u64,
    /// An index into the run's models.
    pub model: usize,
    /// When it should have been sent, from the start of the stage.
    pub due: Duration,
    /// When it was.
    pub sent: Duration,
    pub asked_input_tokens: u32,
    pub asked_output_tokens: u32,
    pub result: Result<Success, Failure>,
}

#[derive(Clone, Debug)]
pub struct Success {
    pub reply: Reply,
    pub input_tokens: Option<u32>,
    /// At least 1.
    pub output_tokens: u32,
    pub counted_by: CountedBy,
    pub sample: Result<Sample, Dropped>,
}

/// Where a count of output tokens came from, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CountedBy {
    Usage,
    Tokenizer,
    Events,
}

impl Record {
    pub fn send_lag(&self) -> Duration {
        self.sent.saturating_sub(self.due)
    }
}

impl Success {
    pub fn ttft(&self) -> Duration {
        self.reply.first_token
    }

    /// `None` for a reply of one token.
    pub fn tpot(&self) -> Option<Duration> {
        (self.reply.last_token - self.reply.first_token).checked_div(self.output_tokens - 1)
    }

    pub fn ntpot(&self) -> Duration {
        self.e2e() / self.output_tokens
    }

    pub fn e2e(&self) -> Duration {
        self.reply.end
    }
}

/// A time in milliseconds, to the microsecond.
pub fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
