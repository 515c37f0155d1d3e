//! Requests that are turns of conversations, by turn and by whole conversation.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{counts::Volume, histogram::LatencyHistogram, record::Record, summary::percent, tally::combine};
use crate::api::{ConversationFigures, TurnFigures};

/// Where each range of turns starts. An agent takes hundreds, and a report has room for only a few.
const FIRST_TURNS: [u32; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 33, 65];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Turns {
    ranges: Vec<TurnTally>,
    begun: u64,
    finished: u64,
    good: u64,
    hung_up: u64,
    duration: LatencyHistogram,
    waited: LatencyHistogram,
    /// By session. Each is one worker's alone.
    #[serde(skip)]
    open: HashMap<u64, Conversation>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct TurnTally {
    last_turn: u32,
    sent: u64,
    good: u64,
    succeeded: Volume,
    cached_tokens: Option<u64>,
    ttft: LatencyHistogram,
    e2e: LatencyHistogram,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Conversation {
    start: Duration,
    waited: Duration,
    has_miss: bool,
    has_failure: bool,
    has_hang_up: bool,
}

impl Turns {
    pub(super) fn is_empty(&self) -> bool {
        self.begun == 0
    }

    pub(super) fn add(&mut self, record: &Record) {
        let Some((session, turn)) = record.session.zip(record.turn) else { return };
        if record.hung_up_after.is_none() {
            self.range(FIRST_TURNS.partition_point(|first| *first <= turn).saturating_sub(1)).add(turn, record);
        }
        let conversation = self.open.entry(session).or_insert_with(|| {
            self.begun += 1;
            Conversation { start: record.sent, ..Conversation::default() }
        });
        conversation.start = conversation.start.min(record.sent);
        conversation.waited += record.e2e.unwrap_or_default();
        conversation.has_miss |= !record.good;
        conversation.has_failure |= record.failure.is_some();
        conversation.has_hang_up |= record.hung_up_after.is_some();
        if let Some(conversation) = record.ends_session.then(|| self.open.remove(&session)).flatten() {
            self.finish(&conversation, record.ended());
        }
    }

    fn finish(&mut self, conversation: &Conversation, end: Duration) {
        if conversation.has_hang_up {
            self.hung_up += 1;
            return;
        }
        self.finished += 1;
        self.good += u64::from(!conversation.has_miss);
        if !conversation.has_failure {
            self.duration.add(end.saturating_sub(conversation.start));
            self.waited.add(conversation.waited);
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.ranges.iter().enumerate().for_each(|(index, theirs)| self.range(index).merge(theirs));
        self.begun += other.begun;
        self.finished += other.finished;
        self.good += other.good;
        self.hung_up += other.hung_up;
        self.duration.merge(&other.duration);
        self.waited.merge(&other.waited);
    }

    pub(super) fn coarsen(&mut self) {
        let of_ranges = self.ranges.iter_mut().flat_map(|range| [&mut range.ttft, &mut range.e2e]);
        of_ranges.chain([&mut self.duration, &mut self.waited]).for_each(LatencyHistogram::coarsen);
    }

    fn range(&mut self, index: usize) -> &mut TurnTally {
        self.ranges.resize_with(self.ranges.len().max(index + 1), TurnTally::default);
        &mut self.ranges[index]
    }

    pub fn by_turn(&self) -> Vec<TurnFigures> {
        let ranges = FIRST_TURNS.into_iter().zip(&self.ranges);
        ranges.filter(|(_, range)| range.sent > 0).map(|(first, range)| range.figures(first)).collect()
    }

    pub fn by_conversation(&self) -> Option<ConversationFigures> {
        (!self.is_empty()).then(|| ConversationFigures {
            finished: self.finished,
            good: self.good,
            unfinished: self.begun.saturating_sub(self.finished + self.hung_up),
            duration_ms: self.duration.latency(),
            waited_ms: self.waited.latency(),
        })
    }
}

impl TurnTally {
    fn add(&mut self, turn: u32, record: &Record) {
        self.last_turn = self.last_turn.max(turn);
        self.sent += 1;
        self.good += u64::from(record.good);
        let Some(e2e) = record.e2e else { return };
        self.succeeded.add(record.input_tokens, record.output_tokens);
        self.cached_tokens = combine(self.cached_tokens, record.cached_tokens.map(u64::from), u64::saturating_add);
        record.ttft.into_iter().for_each(|ttft| self.ttft.add(ttft));
        self.e2e.add(e2e);
    }

    fn merge(&mut self, other: &Self) {
        self.last_turn = self.last_turn.max(other.last_turn);
        self.sent += other.sent;
        self.good += other.good;
        self.succeeded.merge(&other.succeeded);
        self.cached_tokens = combine(self.cached_tokens, other.cached_tokens, u64::saturating_add);
        self.ttft.merge(&other.ttft);
        self.e2e.merge(&other.e2e);
    }

    fn figures(&self, turn: u32) -> TurnFigures {
        let input = self.succeeded.input_tokens();
        TurnFigures {
            turn,
            last_turn: Some(self.last_turn).filter(|last| *last > turn),
            sent: self.sent,
            attainment_percent: percent(self.good, self.sent),
            input_tokens_mean: input.and_then(|tokens| tokens.checked_div(self.succeeded.requests)),
            cached_percent: self.cached_tokens.zip(input).and_then(|(cached, input)| percent(cached, input)),
            ttft_ms: self.ttft.latency(),
            e2e_ms: self.e2e.latency(),
        }
    }
}
