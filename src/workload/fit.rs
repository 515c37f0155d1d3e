//! A recorded exchange as it is sent, and whether it fits the spec and the server.
//!
//! Each pass over a file has a tag of its own before every prompt, and so misses the prefix cache.

use super::{
    constraints::Constraints,
    content::{OutputLength, Question, RequestContent},
    context::TOKENS_OF_A_ROLE,
    exchange::{Exchange, Reply},
    message::Message,
    words::Words,
};
use crate::{api::Protocol, base::Seed, measure::LeftOut};

const TAG_WORDS: u32 = 4;
const DEFAULT_MAX_OUTPUT_TOKENS: u32 = 1024;

/// The fewest and the most tokens.
#[derive(Clone, Copy, Default)]
pub struct Filters {
    pub input: [Option<u32>; 2],
    pub output: [Option<u32>; 2],
}

#[derive(Clone, Copy)]
pub struct Lengths {
    pub input: Option<u32>,
    pub output: OutputLength,
}

impl Exchange {
    pub fn has_images(&self) -> bool {
        self.messages.iter().any(|message| !message.images.is_empty())
    }

    /// Rows that start alike still do within a pass, as under a system prompt.
    pub fn content(self, lengths: Lengths, words: &Words, pass: Seed, protocol: Protocol) -> RequestContent {
        let Self { mut messages, options, follow_ups, is_batch, .. } = self;
        if !protocol.has_roles() && !is_batch {
            messages = vec![Message::user(Vec::from_iter(messages.iter().map(Message::text)).join("\n\n"))];
        }
        let tag = tag(words, pass);
        messages.iter_mut().take(if is_batch { usize::MAX } else { 1 }).for_each(|message| message.prepend(&tag));
        let question = |text: String| Question { tokens: guess(&text), message: Message::user(text) };
        RequestContent {
            messages,
            options,
            input_tokens: lengths.input,
            output: lengths.output,
            turns: (!follow_ups.is_empty()).then_some(follow_ups.len() as u32 + 1),
            follow_ups: follow_ups.into_iter().map(question).collect(),
            ..RequestContent::default()
        }
    }

    pub fn fit(self, filters: Filters, constraints: &Constraints) -> anyhow::Result<Result<Lengths, LeftOut>> {
        let Constraints { seed, ref words, ref tokenizer, protocol, context, .. } = *constraints;
        if self.messages.is_empty() {
            return Ok(Err(LeftOut::NoPrompt));
        }
        let Filters { input: [min_input, max_input], output: [min_output, max_output] } = filters;
        let count_past = |most: Option<u32>, text: &str| match tokenizer {
            Some(tokenizer) => tokenizer.count_past(most.or(context.total).unwrap_or(u32::MAX), text, false),
            None => Ok(guess(text)),
        };
        let count = |text: &str| count_past(max_input, text);
        let output = match &self.reply {
            _ if !protocol.has_reply() => OutputLength::None,
            Some(Reply::Tokens(tokens)) => OutputLength::Exactly(*tokens),
            Some(Reply::Text(text)) => OutputLength::Exactly(count_past(max_output, text)?),
            Some(Reply::Cap(cap)) => OutputLength::AtMost(max_output.map_or(*cap, |most| most.min(*cap))),
            None => OutputLength::AtMost(max_output.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS)),
        };
        // Any tag has as many tokens as any other.
        let (is_batch, content) = (self.is_batch, self.content(Lengths { input: None, output }, words, seed, protocol));
        let counts = content.texts().map(|text| count(&text)).collect::<anyhow::Result<Vec<_>>>()?;
        let (all, later) = (counts.iter().fold(0, |sum: u32, it| sum.saturating_add(*it)), counts.len() as u32 - 1);
        // Each input of a batch has a context to itself.
        let (counted, roles, input) = match is_batch {
            true => (counts.iter().copied().max().unwrap_or(0), 0, all + words.overhead * (later + 1)),
            false => (all, TOKENS_OF_A_ROLE * later, all + words.overhead),
        };
        let longest = counted + words.overhead;
        let room = context.room(longest + roles);
        // A cap of our own choosing must not be what the server refuses, so an estimate gets a wide margin.
        let safe_room = if tokenizer.is_some() { room } else { room.saturating_sub(input).max(room.div_ceil(2)) };
        let is_over = |tokens, max: Option<u32>| max.is_some_and(|max| tokens > max);
        Ok(match output {
            OutputLength::Exactly(0) | OutputLength::AtMost(0) => Err(LeftOut::NoReply),
            _ if Some(counted.saturating_sub(count(&tag(words, seed))?)) < min_input => Err(LeftOut::TooShort),
            OutputLength::Exactly(tokens) if Some(tokens) < min_output => Err(LeftOut::TooShort),
            _ if is_over(longest, max_input) || is_over(output.max(), max_output) => Err(LeftOut::TooLong),
            _ if !context.holds(longest + roles, output.exact().unwrap_or(output.max().min(1))) => {
                Err(LeftOut::PastContext)
            }
            _ => Ok(Lengths {
                input: tokenizer.as_ref().map(|_| input),
                output: if let OutputLength::AtMost(cap) = output {
                    OutputLength::AtMost(cap.min(safe_room))
                } else {
                    output
                },
            }),
        })
    }
}

fn guess(text: &str) -> u32 {
    text.len().div_ceil(4) as u32
}

fn tag(words: &Words, pass: Seed) -> String {
    let mut tag = String::new();
    words.append(&mut tag, TAG_WORDS, &mut pass.rng());
    tag + "\n"
}
