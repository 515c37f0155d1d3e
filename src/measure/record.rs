//! What became of one request. Every report is built from these.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    failure::Failure,
    sample::{DropReason, Sample},
};
use crate::{client::Reply, load::SessionTurn};

#[derive(Clone, Debug)]
pub struct Record {
    pub position: u64,
    pub place: Option<SessionTurn>,
    /// An index into the run's models.
    pub model: usize,
    /// When it should have been sent, from the start of the stage.
    pub due: Duration,
    /// When it was.
    pub sent: Duration,
    /// How late the client was in writing it, or in reading its first token or its end. Its latencies may include that.
    pub read_lag: Duration,
    pub asked_input_tokens: Option<u32>,
    pub asked_output_tokens: Option<u32>,
    pub result: Result<Success, Failure>,
}

#[derive(Clone, Debug)]
pub struct Success {
    pub reply: Reply,
    pub input_tokens: Option<u32>,
    /// At least 1. Only an unstreamed reply can go uncounted.
    pub output: Option<(u32, CountedBy)>,
    pub sample: Result<Sample, DropReason>,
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
    pub fn output_tokens(&self) -> Option<u32> {
        self.output.map(|(tokens, _)| tokens)
    }

    pub fn ttft(&self) -> Option<Duration> {
        self.reply.tokens.as_ref().map(|times| times.first)
    }

    /// `None` for a reply of one token.
    pub fn tpot(&self) -> Option<Duration> {
        let times = self.reply.tokens.as_ref()?;
        (times.last - times.first).checked_div(self.output_tokens()? - 1)
    }

    pub fn ntpot(&self) -> Option<Duration> {
        self.e2e().checked_div(self.output_tokens()?)
    }

    pub fn e2e(&self) -> Duration {
        self.reply.end
    }
}

/// A time in milliseconds, to the microsecond.
pub fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::Protocol,
        client::{ReplyReader, protocol},
    };

    #[test]
    fn tpot_divides_by_tokens_and_not_by_events() {
        let mut reader = ReplyReader::new(protocol(Protocol::OpenAIChat), true, false);
        for (millis, delta, finish_reason) in [
            (10, json!({"role": "assistant"}), None),
            (100, json!({"content": "1"}), None),
            (180, json!({"content": "2 3 4 5"}), None),
            (260, json!({"content": "6 7 8 9"}), None),
            (270, json!({}), Some("length")),
        ] {
            let event = json!({"choices": [{"delta": delta, "finish_reason": finish_reason}], "usage": {"completion_tokens": 9}});
            reader.feed(format!("data: {event}\n\n").as_bytes(), Duration::from_millis(millis)).unwrap();
        }
        let reply = reader.finish(Duration::from_millis(270)).unwrap();
        let output = reply.usage.output.map(|tokens| (tokens, CountedBy::Usage));
        let success = Success { reply, input_tokens: None, output, sample: Err(DropReason::UnknownPod) };
        let times = [success.ttft(), success.tpot(), success.ntpot()];
        assert_eq!(times.map(|time| millis(time.unwrap())), [100.0, 20.0, 30.0]);
    }
}
