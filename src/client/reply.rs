//! Turns the bytes of a reply, and the times at which they arrived, into its events and counts.

use std::time::Duration;

use super::{
    error_body::error_message,
    objects::ObjectSplitter,
    protocols::{Choice, Count, Event, Protocol, Template, Usage},
    sse::EventSplitter,
    transcript::Transcript,
};
use crate::measure::{Failure, FailureClass, TokenEvents, fewest_tokens};

/// The simulator's `system_fingerprint`. It is in the body, which every proxy passes on.
pub const SIMULATOR_MARK: &str = "inferslo-simulator";
const MAX_REPLY_BYTES: usize = 1 << 30;
/// These bound what a reply holds in memory. Both are past the longest reply that can be asked for.
const MAX_TOKEN_EVENTS: usize = 1 << 21;
const MAX_TEXT_BYTES: usize = 16 << 20;

/// A reply that ended properly. Times count from the send.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    /// `None` if it was not streamed.
    pub events: Option<TokenEvents>,
    pub end: Duration,
    pub usage: Usage,
    /// Whether the server said that a limit on length ended it.
    pub is_at_limit: bool,
    pub is_simulated: bool,
    /// How many it holds, in the API for them.
    pub embeddings: Option<usize>,
    /// Both are empty unless they were asked for.
    pub text: String,
    pub aside: String,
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
    template: Option<Template>,
    stream: bool,
    reply: Reply,
    events: TokenEvents,
    transcript: Option<Transcript>,
    choices: u32,
    /// Only of a server that may send all the text so far in each event.
    last_text: Option<String>,
    /// The sum of the events' own counts, where they have any.
    counted: Option<u32>,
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
            template: None,
            stream,
            reply: Reply::default(),
            events: TokenEvents::default(),
            transcript: keep_text.then(|| Transcript::new(capabilities.may_repeat_text)),
            choices: 0,
            last_text: capabilities.may_repeat_text.then(String::new),
            counted: None,
            finished: false,
            done: false,
        };
        Self { splitter, bytes: 0, progress }
    }

    pub fn feed(&mut self, bytes: &[u8], at: Duration) -> Result<(), Failure> {
        let progress = &mut self.progress;
        self.bytes += bytes.len();
        let text_bytes = progress.transcript.as_ref().map_or(0, Transcript::bytes) + progress.reply.aside.len();
        if self.bytes > MAX_REPLY_BYTES || progress.events.len() > MAX_TOKEN_EVENTS || text_bytes > MAX_TEXT_BYTES {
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
        !self.progress.events.is_empty()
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
        if self.events.is_empty() {
            self.reply.is_simulated |= memchr::memmem::find(data, SIMULATOR_MARK.as_bytes()).is_some();
        }
        if self.done {
            return Ok(());
        }
        let event = self.parse(data)?;
        // Only an unstreamed reply of such an API ever says that it is whole.
        if event.done && self.stream && self.protocol.capabilities().ends_unmarked {
            return Err(FailureClass::Malformed.because("the server does not stream; set target.stream: false"));
        }
        if let Some(choice) = event.choice {
            self.choice(&choice, at);
        }
        if let Some(Usage { input, output, cached, reasoning }) = event.usage {
            let before = self.reply.usage;
            self.reply.usage = Usage {
                // Anthropic's last event may repeat the input without its cached part.
                input: input.max(before.input),
                output: output.or(before.output),
                cached: cached.or(before.cached),
                reasoning: reasoning.or(before.reasoning),
            };
        }
        self.reply.embeddings = event.embeddings;
        self.done = event.done || !self.stream;
        self.reply.end = at;
        Ok(())
    }

    fn parse<'a>(&mut self, data: &'a [u8]) -> Result<Event<'a>, Failure> {
        if let Some(event) = self.template.and_then(|template| template.fill(data)) {
            debug_assert_eq!(self.protocol.parse(data).ok().as_ref(), Some(&event));
            return Ok(event);
        }
        let event = self.protocol.parse(data)?;
        self.template = Template::of(data, &event).or(self.template);
        Ok(event)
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
                self.events.push(at, so_far - before);
            }
        } else if empty && choice.finishes {
            self.events.empty_closer = self.events.empty_closer.or(Some(at).filter(|_| !trails));
        } else if !opens && !trails {
            let mut text = &*choice.text;
            if let Some(last_text) = &mut self.last_text {
                text = text.strip_prefix(last_text.as_str()).filter(|new| !new.is_empty()).unwrap_or(text);
                last_text.replace_range(.., &choice.text);
            }
            self.events.push(at, fewest_tokens(text).max(fewest_tokens(&choice.aside)));
        }
        self.events.shows_reasoning |= !choice.aside.is_empty();
        if let Some(transcript) = &mut self.transcript {
            transcript.push(&choice.text);
            self.reply.aside.push_str(&choice.aside);
        }
        self.choices = self.choices.saturating_add(1);
        self.finished |= choice.finishes;
        self.reply.is_at_limit |= choice.is_at_limit;
    }

    fn conclude(self, at: Duration) -> Result<Reply, Failure> {
        if self.reply.embeddings.is_some() {
            return Ok(self.reply);
        }
        let ends_unmarked = self.stream && self.protocol.capabilities().ends_unmarked;
        if !(self.done || self.finished || ends_unmarked) {
            return Err(FailureClass::Truncated.because("the reply ended with no finish reason and no end marker"));
        }
        let output = self.reply.usage.output.or(self.counted);
        if self.events.is_empty() && !(self.events.empty_closer.is_some() && output > Some(0)) {
            return Err(FailureClass::Malformed.because("the reply has no token"));
        }
        Ok(Reply {
            events: self.stream.then_some(self.events),
            end: if self.done { self.reply.end } else { at },
            usage: Usage { output, ..self.reply.usage },
            text: self.transcript.map(Transcript::finish).unwrap_or_default(),
            ..self.reply
        })
    }
}
