//! Turns the bytes of a streamed reply, and the times at which they arrived, into token times and counts.

use std::time::Duration;

use super::{
    Failure, FailureClass,
    failure::error_message,
    protocol::{Choice, Protocol, Usage},
    sse::EventSplitter,
};

const MAX_REPLY_BYTES: usize = 1 << 30;
/// These bound what a reply holds in memory. Both are past the longest reply that can be asked for.
const MAX_TOKEN_EVENTS: u32 = 1 << 21;
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A reply that ended properly. Times count from the send.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub first_token: Duration,
    pub last_token: Duration,
    /// The gaps between token events, in microseconds.
    pub gaps: Vec<u32>,
    pub end: Duration,
    pub usage: Usage,
    /// Empty unless it was asked for.
    pub text: String,
}

impl Reply {
    pub fn token_events(&self) -> u32 {
        self.gaps.len() as u32 + 1
    }
}

pub struct ReplyReader<'p> {
    protocol: &'p dyn Protocol,
    splitter: EventSplitter,
    bytes: usize,
    progress: Progress,
}

#[derive(Default)]
struct Progress {
    reply: Reply,
    keep_text: bool,
    choices: u32,
    tokens: u32,
    /// When a closing event with no text came. Only the usage can tell whether it was a token.
    empty_closer: Option<Duration>,
    finished: bool,
    done: bool,
}

impl<'p> ReplyReader<'p> {
    pub fn new(protocol: &'p dyn Protocol, keep_text: bool) -> Self {
        let progress = Progress { keep_text, ..Progress::default() };
        Self { protocol, splitter: EventSplitter::default(), bytes: 0, progress }
    }

    pub fn feed(&mut self, bytes: &[u8], at: Duration) -> Result<(), Failure> {
        self.bytes += bytes.len();
        if self.bytes > MAX_REPLY_BYTES
            || self.progress.tokens > MAX_TOKEN_EVENTS
            || self.progress.reply.text.len() > MAX_TEXT_BYTES
        {
            return Err(
                FailureClass::Malformed.because("the reply is endless: past 1 GiB, 16 MiB of text or 2 million events")
            );
        }
        self.splitter.feed(bytes, |data| self.progress.event(self.protocol, data, at))
    }

    pub fn has_token(&self) -> bool {
        self.progress.tokens > 0
    }

    pub fn is_done(&self) -> bool {
        self.progress.done
    }

    /// Judges the reply, once it is done or its body has ended.
    pub fn finish(mut self, at: Duration) -> Result<Reply, Failure> {
        let mut progress = self.progress;
        self.splitter.finish(|data| progress.event(self.protocol, data, at)).map_err(|failure| {
            match failure.class {
                FailureClass::Malformed => FailureClass::Truncated.because("the stream ended inside an event"),
                _ => failure,
            }
        })?;
        if let Some(line) = self.splitter.stray_line().filter(|_| progress.choices == 0) {
            return Err(match self.protocol.parse(line.as_bytes()) {
                Err(failure) if failure.class == FailureClass::StreamError => failure,
                _ => {
                    FailureClass::Malformed.because(format!("not an event stream: {}", error_message(line.as_bytes())))
                }
            });
        }
        if !progress.done && !progress.finished {
            return Err(FailureClass::Truncated.because("the stream ended with no finish reason and no [DONE]"));
        }
        // If more than one is missing, the server packs several tokens into an event, and the usage proves nothing.
        if let Some(closed_at) = progress.empty_closer
            && progress.reply.usage.output.is_some_and(|output| output == progress.tokens + 1)
        {
            progress.token(closed_at);
        }
        if progress.tokens == 0 {
            return Err(FailureClass::Malformed.because("the reply has no token"));
        }
        if !progress.done {
            progress.reply.end = at;
        }
        Ok(progress.reply)
    }
}

impl Progress {
    fn event(&mut self, protocol: &dyn Protocol, data: &[u8], at: Duration) -> Result<(), Failure> {
        if self.done {
            return Ok(());
        }
        let event = protocol.parse(data)?;
        if let Some(choice) = event.choice {
            self.choice(&choice, at);
        }
        if let Some(usage) = event.usage {
            self.reply.usage = usage;
        }
        self.done = event.done;
        self.reply.end = at;
        Ok(())
    }

    fn choice(&mut self, choice: &Choice<'_>, at: Duration) {
        let empty = choice.text.is_empty();
        let opens = empty && choice.names_role && self.choices == 0;
        // Some servers put an empty choice beside the usage, after the closing event.
        let trails = empty && self.finished;
        if empty && choice.finishes {
            self.empty_closer = self.empty_closer.or(Some(at).filter(|_| !trails));
        } else if !opens && !trails {
            self.token(at);
        }
        if self.keep_text {
            self.reply.text.push_str(&choice.text);
        }
        self.choices += 1;
        self.finished |= choice.finishes;
    }

    fn token(&mut self, at: Duration) {
        if self.tokens == 0 {
            self.reply.first_token = at;
        } else {
            let gap = at.saturating_sub(self.reply.last_token).as_micros();
            self.reply.gaps.push(u32::try_from(gap).unwrap_or(u32::MAX));
        }
        self.reply.last_token = self.reply.last_token.max(at);
        self.tokens += 1;
    }
}
