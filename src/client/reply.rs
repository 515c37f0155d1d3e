//! Turns the bytes of a reply, and the times at which they arrived, into token times and counts.

use std::time::Duration;

use super::{
    error_body::error_message,
    objects::ObjectSplitter,
    protocols::{Choice, Count, Protocol, Usage},
    sse::EventSplitter,
    transcript::Transcript,
};
use crate::measure::{Failure, FailureClass};

const MAX_REPLY_BYTES: usize = 1 << 30;
/// These bound what a reply holds in memory. Both are past the longest reply that can be asked for.
const MAX_TOKEN_EVENTS: u32 = 1 << 21;
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A reply that ended properly. Times count from the send.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// `None` if it was not streamed.
    pub tokens: Option<TokenTimes>,
    pub end: Duration,
    pub usage: Usage,
    /// Both are empty unless they were asked for.
    pub text: String,
    pub aside: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TokenTimes {
    pub first: Duration,
    pub last: Duration,
    /// The gaps between token events, in microseconds.
    pub gaps: Vec<u32>,
}

impl TokenTimes {
    pub fn events(&self) -> u32 {
        self.gaps.len() as u32 + 1
    }
}

pub struct ReplyReader<'p> {
    splitter: Splitter,
    bytes: usize,
    progress: Progress<'p>,
}

enum Splitter {
    Events(EventSplitter),
    Objects(ObjectSplitter),
}

struct Progress<'p> {
    protocol: &'p dyn Protocol,
    stream: bool,
    reply: Reply,
    transcript: Option<Transcript>,
    choices: u32,
    /// The sum of the events' own counts, where they have any.
    counted: Option<u32>,
    /// When a closing event with no text came. Only the usage can tell whether it was a token.
    empty_closer: Option<Duration>,
    finished: bool,
    done: bool,
}

impl<'p> ReplyReader<'p> {
    pub fn new(protocol: &'p dyn Protocol, stream: bool, keep_text: bool) -> Self {
        let capabilities = protocol.capabilities();
        let splitter = match stream && !capabilities.streams_bare_objects {
            true => Splitter::Events(EventSplitter::default()),
            false => Splitter::Objects(ObjectSplitter::default()),
        };
        let progress = Progress {
            protocol,
            stream,
            reply: Reply::default(),
            transcript: keep_text.then(|| Transcript::new(capabilities.may_repeat_text)),
            choices: 0,
            counted: None,
            empty_closer: None,
            finished: false,
            done: false,
        };
        Self { splitter, bytes: 0, progress }
    }

    pub fn feed(&mut self, bytes: &[u8], at: Duration) -> Result<(), Failure> {
        let progress = &mut self.progress;
        self.bytes += bytes.len();
        let text_bytes = progress.transcript.as_ref().map_or(0, Transcript::bytes) + progress.reply.aside.len();
        if self.bytes > MAX_REPLY_BYTES || progress.token_events() > MAX_TOKEN_EVENTS || text_bytes > MAX_TEXT_BYTES {
            return Err(
                FailureClass::Malformed.because("the reply is endless: past 1 GiB, 16 MiB of text or 2 million events")
            );
        }
        match &mut self.splitter {
            Splitter::Events(splitter) => splitter.feed(bytes, |data| progress.event(data, at)),
            Splitter::Objects(splitter) => splitter.feed(bytes, |data| progress.event(data, at)),
        }
    }

    pub fn has_token(&self) -> bool {
        self.progress.reply.tokens.is_some()
    }

    pub fn is_done(&self) -> bool {
        self.progress.done
    }

    /// Judges the reply, once it is done or its body has ended.
    pub fn finish(self, at: Duration) -> Result<Reply, Failure> {
        let mut progress = self.progress;
        let cut_short = || FailureClass::Truncated.because("the reply ended inside an event");
        match self.splitter {
            Splitter::Objects(splitter) if splitter.is_inside_object() && !progress.done => return Err(cut_short()),
            Splitter::Objects(_) => {}
            Splitter::Events(mut splitter) => {
                let last = splitter.finish(|data| progress.event(data, at));
                last.map_err(|failure| if failure.class == FailureClass::Malformed { cut_short() } else { failure })?;
                if let Some(line) = splitter.stray_line().filter(|_| progress.choices == 0).map(str::as_bytes) {
                    return Err(match progress.protocol.parse(line) {
                        Err(failure) if failure.class == FailureClass::StreamError => failure,
                        _ => FailureClass::Malformed.because(format!("not an event stream: {}", error_message(line))),
                    });
                }
            }
        }
        progress.conclude(at)
    }
}

impl Progress<'_> {
    fn event(&mut self, data: &[u8], at: Duration) -> Result<(), Failure> {
        if self.done {
            return Ok(());
        }
        let event = self.protocol.parse(data)?;
        // Only an unstreamed reply of such an API ever says that it is whole.
        if event.done && self.stream && self.protocol.capabilities().ends_unmarked {
            return Err(FailureClass::Malformed.because("the server does not stream; set target.stream: false"));
        }
        if let Some(choice) = event.choice {
            self.choice(&choice, at);
        }
        if let Some(Usage { input, output, cached }) = event.usage {
            let before = self.reply.usage;
            self.reply.usage = Usage {
                input: input.or(before.input),
                output: output.or(before.output),
                cached: cached.or(before.cached),
            };
        }
        self.done = event.done || !self.stream;
        self.reply.end = at;
        Ok(())
    }

    fn choice(&mut self, choice: &Choice<'_>, at: Duration) {
        let empty = choice.text.is_empty() && choice.aside.is_empty();
        let opens = empty && choice.names_role && self.choices == 0;
        // Some servers put an empty choice beside the usage, after the closing event.
        let trails = empty && self.finished;
        if let Some(count) = choice.count {
            let before = self.counted.unwrap_or(0);
            let so_far = match count {
                Count::New(tokens) => before.saturating_add(tokens),
                Count::SoFar(tokens) => before.max(tokens),
            };
            self.counted = Some(so_far);
            if so_far > before {
                self.token(at);
            }
        } else if empty && choice.finishes {
            self.empty_closer = self.empty_closer.or(Some(at).filter(|_| !trails));
        } else if !opens && !trails {
            self.token(at);
        }
        if let Some(transcript) = &mut self.transcript {
            transcript.push(&choice.text);
            self.reply.aside.push_str(&choice.aside);
        }
        self.choices = self.choices.saturating_add(1);
        self.finished |= choice.finishes;
    }

    fn token(&mut self, at: Duration) {
        match &mut self.reply.tokens {
            None => self.reply.tokens = Some(TokenTimes { first: at, last: at, gaps: Vec::new() }),
            Some(times) => {
                times.gaps.push(u32::try_from(at.saturating_sub(times.last).as_micros()).unwrap_or(u32::MAX));
                times.last = times.last.max(at);
            }
        }
    }

    fn token_events(&self) -> u32 {
        self.reply.tokens.as_ref().map_or(0, TokenTimes::events)
    }

    fn conclude(mut self, at: Duration) -> Result<Reply, Failure> {
        let ends_unmarked = self.stream && self.protocol.capabilities().ends_unmarked;
        if !(self.done || self.finished || ends_unmarked) {
            return Err(FailureClass::Truncated.because("the reply ended with no finish reason and no end marker"));
        }
        let output = self.reply.usage.output.or(self.counted);
        // If more than one is missing, the server packs several tokens into an event, and the usage proves nothing.
        if let Some(closed_at) = self.empty_closer
            && output.is_some_and(|output| output == self.token_events() + 1 || (!self.stream && output > 0))
        {
            self.token(closed_at);
        }
        if self.token_events() == 0 {
            return Err(FailureClass::Malformed.because("the reply has no token"));
        }
        Ok(Reply {
            tokens: self.reply.tokens.filter(|_| self.stream),
            end: if self.done { self.reply.end } else { at },
            usage: Usage { output, ..self.reply.usage },
            text: self.transcript.map(Transcript::finish).unwrap_or_default(),
            aside: self.reply.aside,
        })
    }
}
