//! Sessions in virtual time.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use crate::{
    base::Seed,
    latency::Played,
    load::sessions::{History, SessionTurn, Sessions},
    workload::{RequestContent, Words},
};

pub struct Conversations {
    sessions: Sessions,
    start: Instant,
    words: Words,
    /// By the time of their reply, and their position.
    unanswered: BTreeMap<(Instant, u64), History>,
}

impl Conversations {
    pub fn new(sessions: Sessions) -> Self {
        Self { sessions, start: Instant::now(), words: Words::common(), unanswered: BTreeMap::new() }
    }

    /// `opener`, or its question as the next turn of a session, and which turn that is. Without its `times`, it opens a session
    /// that never goes on.
    pub fn go_on(&mut self, opener: RequestContent, position: u64, times: Option<&Played>) -> (RequestContent, u32) {
        let Some(times) = times.filter(|_| opener.question.is_some()) else { return (opener, 1) };
        // A closed loop sends at the very time of a reply.
        let [sent, replied] = [times.sent_s + 1e-6, times.ended_s].map(|it| self.start + Duration::from_secs_f64(it));
        while let Some(first) = self.unanswered.first_entry().filter(|first| first.key().0 <= sent) {
            let ((replied, _), history) = first.remove_entry();
            self.sessions.keep(history, 0, replied);
        }
        let (content, last) = self
            .sessions
            .resume(&opener, 0, sent)
            .unwrap_or((opener, SessionTurn { session: position, turn: 1, subagent: None }));
        let (mut reply, length) = (String::new(), content.output.max());
        self.words.append(&mut reply, length, &mut Seed(position).rng());
        let tokens = content.input_tokens.unwrap_or(0).saturating_add(length);
        self.unanswered
            .extend(History::after(last, content.clone(), reply, tokens).map(|it| ((replied, position), it)));
        (content, last.turn)
    }
}
