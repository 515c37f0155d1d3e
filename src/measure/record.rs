//! What became of one request: a line of `records.jsonl`. Every report is built from these.

use std::{collections::BTreeMap, io::Read, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::{serde_as, skip_serializing_none};

use super::{
    evidence::{Timing, Unseen},
    failure::{Failure, FailureClass, HELD_BACK},
    sample::DropReason,
    time::{Millis, whole_micros},
};
use crate::input::read_rows;

pub const RECORD_VERSION: u32 = 1;

/// Times are whole microseconds, so a record reads back as it was. A new field needs a default, for older files.
#[serde_as]
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub schema_version: u32,
    /// From 1, as in messages. The warm-up is 0.
    pub stage: usize,
    /// In the stage's schedule.
    pub position: u64,
    /// The position of its session's first request.
    pub session: Option<u64>,
    /// From 1.
    pub turn: Option<u32>,
    /// Which of its session's subagents sent it, from 1.
    pub subagent: Option<u32>,
    /// Whether it was the last of its session to end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_session: bool,
    /// Which of the workload's shared prefixes it starts with, from 0.
    pub group: Option<u32>,
    pub model: Arc<str>,
    pub endpoint: Option<Arc<str>>,

    /// When it should have been sent, from the start of the stage.
    #[serde_as(as = "Millis")]
    #[serde(rename = "dueMs")]
    pub due: Duration,
    /// When it was. Its latencies count from here.
    #[serde_as(as = "Millis")]
    #[serde(rename = "sentMs")]
    pub sent: Duration,
    /// The same moment, by the wall clock.
    pub sent_at: Option<Timestamp>,
    /// The part of its latencies that went into opening a connection, if it needed a new one.
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "connectMs")]
    pub connect: Option<Duration>,
    /// How late the client was in writing it, or in reading its first token or its end. Its latencies may include that.
    #[serde_as(as = "Millis")]
    #[serde(rename = "readLagMs", default)]
    pub read_lag: Duration,
    /// Whether it is known that nothing else of the run's was in flight to its endpoint.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
    pub asked_input_tokens: Option<u32>,
    pub asked_output_tokens: Option<u32>,
    /// In its prompt. Only the server knows their tokens.
    pub images: Option<u32>,

    /// Whether it succeeded within all of `limits`.
    pub good: bool,
    pub limits: BTreeMap<Limit, LimitResult>,

    // Only of a failure.
    pub failure: Option<FailureClass>,
    pub error: Option<String>,
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "failedAfterMs")]
    pub failed_after: Option<Duration>,
    /// Whether it was skipped by the spec's own limit, and not for a fault of this machine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
    /// Whether we or a proxy stopped waiting, so that the server may still be at work on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,

    // Only of a caller that was chosen to hang up.
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "hungUpAfterMs")]
    pub hung_up_after: Option<Duration>,
    /// Whether the request had ended by itself before that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ended_first: bool,

    // Only of a success. One that was not streamed has no TTFT or TPOT, and one of a single token no TPOT.
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "ttftMs")]
    pub ttft: Option<Duration>,
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "tpotMs")]
    pub tpot: Option<Duration>,
    /// Where the stream leaves the TPOT in doubt. A limit is then met only if this meets it.
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "tpotAtMostMs")]
    pub tpot_at_most: Option<Duration>,
    /// The cause of that doubt, or of a stream's having no TTFT.
    pub unseen: Option<Unseen>,
    /// Whether it has fewer tokens than the server was told to make.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub short: bool,
    /// Whether it is short because the server came to a limit of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
    /// Whether it has more tokens than the request allowed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub long: bool,
    #[serde_as(as = "Option<Millis>")]
    #[serde(rename = "e2eMs")]
    pub e2e: Option<Duration>,
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub cached_tokens: Option<u32>,
    pub counted_by: Option<CountedBy>,
    /// Whether the reply was that of `inferslo sim`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub simulated: bool,
    pub dropped_sample: Option<DropReason>,
    /// Between token events. A file has them only on request, since they make up most of a line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub token_gaps_us: Vec<u32>,
}

/// A latency that an SLO can limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Ttft,
    Tpot,
    E2e,
}

#[serde_as]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LimitResult {
    #[serde_as(as = "Millis")]
    #[serde(rename = "ms")]
    pub allowed: Duration,
    pub met: bool,
    /// Whether the stream showed neither that it was met nor that it was missed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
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
    pub fn failed(self, Failure { class, message, abandoned, held_back }: Failure, after: Duration) -> Self {
        Self { failure: Some(class), error: Some(message), failed_after: Some(after), held_back, abandoned, ..self }
    }

    /// Fills in the figures of a streamed reply.
    pub fn timed(self, timing: Timing) -> Self {
        let [ttft, tpot, tpot_at_most] = [timing.ttft, timing.tpot, timing.tpot_at_most].map(|it| it.map(whole_micros));
        Self { ttft, tpot, tpot_at_most, unseen: timing.unseen, token_gaps_us: timing.gaps, ..self }
    }

    /// Whether a stream hid its TTFT or its TPOT altogether.
    pub fn lacks_a_figure(&self) -> bool {
        self.unseen.is_some() && self.tpot.is_none()
    }

    /// Whether it succeeded, and is known to have missed `limit`.
    pub(super) fn is_over(&self, limit: Limit) -> bool {
        self.failure.is_none() && self.limits.get(&limit).is_some_and(|result| !result.met && !result.unproven)
    }

    pub fn send_lag(&self) -> Duration {
        self.sent.saturating_sub(self.due)
    }

    /// From the start of the stage.
    pub fn ended(&self) -> Duration {
        self.sent + self.e2e.or(self.failed_after).or(self.hung_up_after).unwrap_or_default()
    }

    /// The end-to-end time for each output token.
    pub fn ntpot(&self) -> Option<Duration> {
        self.e2e?.checked_div(self.output_tokens?)
    }
}

/// Reads a `records.jsonl` of this release or an earlier one.
pub fn read_records(source: impl Read, mut on_record: impl FnMut(Record)) -> anyhow::Result<()> {
    read_rows(source, &["schemaVersion"], |row| {
        let version = row.count("schemaVersion")?.context("it is not a record: it has no schemaVersion")?;
        ensure!(
            version <= RECORD_VERSION,
            "it has schemaVersion {version}, and this build reads up to {RECORD_VERSION}"
        );
        let mut record: Record = row.parse()?;
        let endings = [record.e2e.is_some(), record.failure.is_some(), record.hung_up_after.is_some()];
        let has_one = endings.into_iter().filter(|has| *has).count() == 1;
        ensure!(has_one, "a record has either e2eMs or failure, or else hungUpAfterMs");
        // Older files have neither flag.
        record.held_back |= record.error.as_deref() == Some(HELD_BACK);
        record.abandoned |= record.failure.is_some_and(FailureClass::abandons);
        on_record(record);
        Ok(())
    })
}
