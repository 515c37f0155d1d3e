//! A run by turn, and by whole conversation.

use super::{
    figures::figure,
    page::{Page, or_dash},
};
use crate::{
    api::{ConversationFigures, Latency, Report, TurnFigures},
    base::digits::down_to_a_tenth,
};

const TURNS: [&str; 8] =
    ["", "sent", "good %", "mean input", "cached %", "p50 TTFT ms", "p95 TTFT ms", "p95 end to end ms"];
const CONVERSATIONS: [&str; 7] = ["", "finished", "all good", "unfinished", "p50 s", "p95 s", "p50 s of its requests"];

impl Page {
    pub(super) fn describe_conversations(&mut self, report: &Report) {
        self.table("Each turn", &TURNS, report.turns.iter().map(turn));
        self.table("Whole conversations", &CONVERSATIONS, report.conversations.iter().map(conversations));
    }
}

fn turn(turn: &TurnFigures) -> Vec<String> {
    let first = turn.turn;
    vec![
        turn.last_turn.map_or_else(|| format!("turn {first}"), |last| format!("turns {first} to {last}")),
        turn.sent.to_string(),
        or_dash(turn.attainment_percent.map(down_to_a_tenth)),
        or_dash(turn.input_tokens_mean),
        figure(turn.cached_percent, None),
        figure(turn.ttft_ms.map(|ms| ms.p50), None),
        figure(turn.ttft_ms.map(|ms| ms.p95), None),
        figure(turn.e2e_ms.map(|ms| ms.p95), None),
    ]
}

fn conversations(all: &ConversationFigures) -> Vec<String> {
    let seconds = |of: Option<Latency>, percentile: fn(Latency) -> f64| figure(of.map(|ms| percentile(ms) / 1e3), None);
    vec![
        "conversations".into(),
        all.finished.to_string(),
        all.good.to_string(),
        all.unfinished.to_string(),
        seconds(all.duration_ms, |ms| ms.p50),
        seconds(all.duration_ms, |ms| ms.p95),
        seconds(all.waited_ms, |ms| ms.p50),
    ]
}
