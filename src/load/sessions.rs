//! Sessions of several turns. A request goes on one whose reply is in, or else opens one, so it never waits.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    api::Workload,
    workload::{ContextLimit, Message, OutputLength, RequestContent, RequestStream, Role, TOKENS_OF_A_ROLE},
};

/// A request's place in its session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SessionTurn {
    /// The position of the session's first request.
    pub session: u64,
    /// From 1.
    pub turn: u32,
    pub subagent: Option<u32>,
}

/// A session up to its latest reply.
pub struct History {
    last: SessionTurn,
    /// With that reply among its messages.
    content: RequestContent,
    tokens: u32,
}

/// The sessions that are between turns.
pub struct Sessions {
    think_time: Duration,
    context: ContextLimit,
    /// By model and endpoint, since a session keeps to both. Oldest first, each with the time of its reply.
    waiting: HashMap<(usize, usize), VecDeque<(History, Instant)>>,
    /// Where rows list their own turns: the positions of the rows whose places such turns have taken.
    displaced: Option<(RequestStream, VecDeque<u64>)>,
}

impl SessionTurn {
    /// If `content` opens a session.
    pub fn opened_by(content: &RequestContent, position: u64) -> Option<Self> {
        content.turns.map(|_| Self { session: position, turn: 1, subagent: None })
    }
}

impl History {
    /// `None` if that was the session's last turn. `tokens` are those of the prompt and the reply.
    pub fn after(last: SessionTurn, mut content: RequestContent, reply: String, tokens: u32) -> Option<Self> {
        content.messages.push(Message::new(Role::Assistant, reply));
        (Some(last.turn) < content.turns).then_some(Self { last, content, tokens })
    }
}

impl Sessions {
    pub fn of(workload: &Workload, context: ContextLimit) -> Self {
        let think_time = workload.shared_prefix.as_ref().and_then(|shared| shared.think_time);
        Self {
            think_time: think_time.map_or(Duration::ZERO, |span| span.0),
            context,
            waiting: HashMap::new(),
            displaced: None,
        }
    }

    /// For a dataset with lists of turns, of which no row must be passed over.
    pub fn keeping_rows_of(self, contents: RequestStream) -> Self {
        Self { displaced: Some((contents, VecDeque::new())), ..self }
    }

    pub fn keep(&mut self, history: History, endpoint: usize, replied: Instant) {
        self.waiting.entry((history.content.model, endpoint)).or_default().push_back((history, replied));
    }

    /// What to send at `position`, if not `opener`.
    pub fn in_place_of(
        &mut self,
        position: u64,
        opener: &RequestContent,
        endpoint: usize,
        now: Instant,
    ) -> anyhow::Result<Option<(RequestContent, Option<SessionTurn>)>> {
        let resumed = self.resume(opener, endpoint, now).map(|(content, turn)| (content, Some(turn)));
        let Some((contents, rows)) = &mut self.displaced else { return Ok(resumed) };
        rows.push_back(position);
        match rows.pop_front_if(|_| resumed.is_none()).filter(|row| *row != position) {
            Some(row) => Ok(Some((RequestContent { model: opener.model, ..contents.at(row)? }, None))),
            None => Ok(resumed),
        }
    }

    /// The next turn of a session that is ready: its own, or else `opener`'s question. One that has no room for it ends.
    pub fn resume(
        &mut self,
        opener: &RequestContent,
        endpoint: usize,
        now: Instant,
    ) -> Option<(RequestContent, SessionTurn)> {
        let has_thought = |(_, replied): &mut (History, Instant)| now.duration_since(*replied) >= self.think_time;
        let (History { last, mut content, tokens }, _) =
            self.waiting.get_mut(&(opener.model, endpoint))?.pop_front_if(has_thought)?;
        let (question, output) = match content.follow_ups.is_empty() {
            true => (opener.question.clone()?, opener.output),
            false => (content.follow_ups.remove(0), content.output),
        };
        let input = tokens.saturating_add(question.tokens);
        let output = match (output, self.context.less(2 * TOKENS_OF_A_ROLE).room(input)) {
            // As for a first turn, a cap of our own leaves a wide margin.
            (OutputLength::AtMost(cap), room @ 1..) => OutputLength::AtMost(cap.min(room.div_ceil(2))),
            (output, room) => Some(output).filter(|output| output.max() <= room)?,
        };
        content.messages.push(question.message);
        let input_tokens = content.input_tokens.map(|_| input);
        let content = RequestContent { input_tokens, output, group: None, question: None, ..content };
        Some((content, SessionTurn { turn: last.turn + 1, ..last }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::Question;

    #[test]
    fn a_session_resumes_once_on_its_own_model_and_endpoint_after_thinking_and_within_its_turns_and_context() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let context = ContextLimit { total: Some(29), input: None };
        let mut sessions = Sessions { think_time: second, context, waiting: HashMap::new(), displaced: None };
        let place = |turn| SessionTurn { session: 7, turn, subagent: None };
        for (turn, tokens) in [(3, 10), (2, 10), (2, 11)] {
            let content =
                RequestContent { model: 1, turns: Some(3), input_tokens: Some(1), ..RequestContent::default() };
            History::after(place(turn), content, "before".into(), tokens)
                .into_iter()
                .for_each(|it| sessions.keep(it, 4, start));
        }
        let mut resume = |model, endpoint, now| {
            let question = Some(Question { message: Message::user(" next".into()), tokens: 1 });
            let opener =
                RequestContent { model, output: OutputLength::Exactly(2), question, ..RequestContent::default() };
            sessions
                .resume(&opener, endpoint, now)
                .map(|(content, turn)| (Message::joined(&content.messages), content.input_tokens, turn))
        };
        assert_eq!(
            [resume(1, 4, start), resume(0, 4, start + second), resume(1, 0, start + second)],
            [None, None, None]
        );
        assert_eq!(resume(1, 4, start + second), Some(("before next".into(), Some(11), place(3))));
        assert_eq!(resume(1, 4, start + second), None);
    }
}
