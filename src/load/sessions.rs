//! Sessions of several turns. A request goes on one whose reply is in, or else opens one, so it never waits.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    api::Workload,
    workload::{ContextLimit, Message, RequestContent, TOKENS_OF_A_ROLE},
};

/// A request's place in its session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SessionTurn {
    /// The position of the session's first request.
    pub session: u64,
    /// From 1.
    pub turn: u32,
}

/// A session up to its latest reply.
pub struct History {
    pub last: SessionTurn,
    pub model: usize,
    pub messages: Vec<Message>,
    pub tokens: u32,
}

/// The sessions that are between turns.
pub struct Sessions {
    turns: u32,
    think_time: Duration,
    context: ContextLimit,
    /// By model and endpoint, since a session keeps to both. Oldest first, each with the time of its reply.
    waiting: HashMap<(usize, usize), VecDeque<(History, Instant)>>,
}

impl Sessions {
    pub fn of(workload: &Workload, context: ContextLimit) -> Self {
        let shared = workload.shared_prefix.as_ref();
        Self {
            turns: shared.and_then(|shared| shared.turns).unwrap_or(1),
            think_time: shared.and_then(|shared| shared.think_time).map_or(Duration::ZERO, |span| span.0),
            context,
            waiting: HashMap::new(),
        }
    }

    pub fn keep(&mut self, history: History, endpoint: usize, replied: Instant) {
        if history.last.turn < self.turns {
            self.waiting.entry((history.model, endpoint)).or_default().push_back((history, replied));
        }
    }

    /// `opener`'s question as the next turn of a session, if one is ready for it. One that has no room for it ends.
    pub fn resume(
        &mut self,
        opener: &RequestContent,
        endpoint: usize,
        now: Instant,
    ) -> Option<(RequestContent, SessionTurn)> {
        let question = opener.question.as_ref()?;
        let has_thought = |(_, replied): &mut (History, Instant)| now.duration_since(*replied) >= self.think_time;
        let (History { last, model, mut messages, tokens }, _) =
            self.waiting.get_mut(&(opener.model, endpoint))?.pop_front_if(has_thought)?;
        let input = tokens.saturating_add(question.tokens);
        if self.context.less(2 * TOKENS_OF_A_ROLE).room(input) < opener.output.max() {
            return None;
        }
        messages.push(Message::user(question.text.clone()));
        let content = RequestContent {
            model,
            messages,
            input_tokens: Some(input),
            output: opener.output,
            group: None,
            question: None,
        };
        Some((content, SessionTurn { turn: last.turn + 1, ..last }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::{OutputLength, Question};

    #[test]
    fn a_session_resumes_once_on_its_own_model_and_endpoint_after_thinking_and_within_its_turns_and_context() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut sessions = Sessions {
            turns: 3,
            think_time: second,
            context: ContextLimit { total: Some(29), input: None },
            waiting: HashMap::new(),
        };
        for (turn, tokens) in [(3, 10), (2, 10), (2, 11)] {
            let messages = vec![Message::user("before".into())];
            sessions.keep(History { last: SessionTurn { session: 7, turn }, model: 1, messages, tokens }, 4, start);
        }
        let mut resume = |model, endpoint, now| {
            let question = Some(Question { text: " next".into(), tokens: 1 });
            let opener = RequestContent {
                group: None,
                model,
                messages: Vec::new(),
                input_tokens: None,
                output: OutputLength::Exactly(2),
                question,
            };
            sessions
                .resume(&opener, endpoint, now)
                .map(|(content, turn)| (Message::joined(&content.messages), content.input_tokens, turn))
        };
        assert_eq!(
            [resume(1, 4, start), resume(0, 4, start + second), resume(1, 0, start + second)],
            [None, None, None]
        );
        assert_eq!(
            resume(1, 4, start + second),
            Some(("before next".into(), Some(11), SessionTurn { session: 7, turn: 3 }))
        );
        assert_eq!(resume(1, 4, start + second), None);
    }
}
