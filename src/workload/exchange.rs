//! A row, in any of its formats, as a prompt and what is known of its reply.

use std::slice;

use anyhow::{Context, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    answer::{answer, answer_columns},
    image_source::image,
    message::{Message, Role},
    options::{OPTION_COLUMNS, options},
    transcript::{IMAGE_MARK, Transcript, any_of, listed},
};
use crate::{
    api::{MAX_TOKENS, Protocol},
    input::{Field, Row},
};

/// Each list is in order of preference.
pub const PROMPT_COLUMNS: [&str; 10] = [
    "conversations",
    "messages",
    "prompt",
    "instruction",
    "question",
    "text",
    "input",
    "turns",
    "conversation",
    "text_input",
];
const SYSTEM_COLUMNS: [&str; 3] = ["system", "system_prompt", "instructions"];
const IMAGE_COLUMNS: [&str; 3] = ["images", "image", "image_url"];
/// The first three say what a server once did, and the others may be what the file's author asks for.
pub const REPLY_LENGTH_COLUMNS: [&str; 9] = [
    "completion_tokens",
    "usage.completion_tokens",
    "usage.output_tokens",
    "output_tokens",
    "output_length",
    "output_len",
    "generated_tokens",
    "response_tokens",
    "num_decode_tokens",
];
const CAP_COLUMNS: [&str; 3] = ["max_completion_tokens", "max_tokens", "max_output_tokens"];
const MAX_TEXTS: usize = 2048;

/// A file's digest is taken of these, so what a row lacks is left out.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// They end with the user's or a tool's, or there are none.
    pub messages: Vec<Message>,
    pub reply: Option<Reply>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub options: Map<String, Value>,
    /// The user's later turns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<String>,
    /// Whether each message is an input to embed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_batch: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Text(String),
    Tokens(u32),
    /// Only the most that it could have had.
    Cap(u32),
}

/// A fault of one row, which need not stop the others.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Unsendable(pub anyhow::Error);

/// An exchange, and what else its row told.
pub struct ReadRow {
    pub exchange: Exchange,
    pub cap: Option<u32>,
    pub has_usage: bool,
    /// The fields that went into it.
    pub used: Vec<&'static str>,
}

pub fn prompt_column(row: &Row) -> Option<&'static str> {
    // The Responses API has its settings for a reply under `text`, and LiteLLM logs `{}` for messages that it withholds.
    let is_object = |it: Field| it.as_json().is_some_and(Value::is_object) || it.as_str() == Some("{}");
    let is_filled = |name: &&str| row.get(name).is_some_and(|it| !is_object(it));
    row.renamed(&PROMPT_COLUMNS).or_else(|| PROMPT_COLUMNS.into_iter().find(is_filled))
}

/// A count that the row must give soundly if it gives it at all, with its name.
pub fn tokens(row: &Row, names: &[&'static str]) -> anyhow::Result<Option<(&'static str, u32)>> {
    let Some(name) = row.renamed(names).or_else(|| filled(row, names)) else { return Ok(None) };
    row.within(name, MAX_TOKENS.into())?;
    Ok(row.count(name)?.map(|count| (name, count)))
}

impl Exchange {
    /// It fails with [`Unsendable`], or with an error that puts the whole file in doubt.
    pub fn of(row: &Row, protocol: Protocol) -> anyhow::Result<ReadRow> {
        let column = prompt_column(row).or_else(|| PROMPT_COLUMNS.into_iter().find(|name| row.has(name)));
        let none = || Unsendable(anyhow!("it has none of {}; name its prompt in columns", PROMPT_COLUMNS.join(", ")));
        let column = column.ok_or_else(none)?;
        let mut used =
            [&[column][..], &SYSTEM_COLUMNS, answer_columns(row), &REPLY_LENGTH_COLUMNS, &CAP_COLUMNS].concat();
        let is_list = ["conversations", "messages", "turns", "conversation"].contains(&column);
        let mut exchange = if is_list || row.get(column).is_some_and(|field| !field.is_text()) {
            Self::of_list(row, column, protocol).map_err(Unsendable)?
        } else {
            // Alpaca and Dolly put what an instruction is about in a column of its own.
            let subject = filled(row, &["context", "input"]).filter(|name| *name != column);
            used.extend(subject);
            let subject = subject.map(|name| row.text(name)).transpose()?.flatten();
            let prompt = row.text(column)?;
            let python = || Unsendable(anyhow!("{column} is a list as Python prints it; save the rows as JSON"));
            ensure!(
                !prompt.is_some_and(|text| text.starts_with("[{'role':") || text.starts_with("[{'content':")),
                python()
            );
            let prompt = prompt.map(|prompt| Vec::from_iter([prompt].into_iter().chain(subject)));
            Self { messages: Vec::from_iter(prompt.map(|parts| Message::user(parts.join("\n\n")))), ..Self::default() }
        };
        exchange.add_system(row)?;
        check_route(row, protocol).map_err(Unsendable)?;
        if protocol.has_roles() {
            exchange.options = options(row).map_err(Unsendable)?;
            used.extend(
                OPTION_COLUMNS.into_iter().chain(exchange.options.contains_key("response_format").then_some("text")),
            );
            used.extend(exchange.add_images(row, column));
        }
        ensure!(
            protocol.has_roles() || exchange.messages.iter().all(|message| message.images.is_empty()),
            "it has images, and target.protocol has none; use OpenAIChat, OpenAIResponses or AnthropicMessages"
        );
        let (length, cap) = (tokens(row, &REPLY_LENGTH_COLUMNS)?, tokens(row, &CAP_COLUMNS)?.map(|(_, cap)| cap));
        exchange.reply = match (length, exchange.reply) {
            (Some((_, tokens)), _) => Some(Reply::Tokens(tokens)),
            (None, None) => answer(row)?.map(Reply::Text),
            (None, said) => said,
        };
        let has_usage = length.is_some_and(|(name, _)| REPLY_LENGTH_COLUMNS[..3].contains(&name));
        Ok(ReadRow { exchange, cap, has_usage, used })
    }

    fn of_list(row: &Row, column: &str, protocol: Protocol) -> anyhow::Result<Self> {
        // The arenas' datasets wrap each message in a list of its own.
        let items = row.list(column)?;
        let items =
            Vec::from_iter(items.iter().flat_map(|it| it.as_array().map_or(slice::from_ref(it), Vec::as_slice)));
        if items.iter().all(|item| item["role"].is_null() && item["from"].is_null() && item["type"].is_null()) {
            let text = |item: &Value| item.as_str().or(any_of(item, &["text", "content"]).as_str()).map(String::from);
            let texts: Option<Vec<_>> = items.into_iter().map(text).collect();
            let texts = texts.with_context(|| format!("{column} is a list of neither messages nor texts"))?;
            return Self::of_texts(column, texts, protocol);
        }
        // Other tools send the first exchange of a ShareGPT conversation, and so do we, to be comparable.
        let (only_first, mut transcript) = (column.starts_with("conversation"), Transcript::default());
        transcript.has_images_apart = filled(row, &IMAGE_COLUMNS).is_some();
        for (index, item) in items.iter().enumerate() {
            let is_answer = transcript.messages.last().is_some_and(awaits_a_reply);
            transcript.push(item).with_context(|| format!("{column}[{index}]"))?;
            if is_answer && only_first {
                break;
            }
        }
        let mut said = transcript.messages.iter();
        let last = if only_first { said.position(awaits_a_reply) } else { said.rposition(awaits_a_reply) };
        let reply = transcript.written(last.map_or(0, |at| at + 1)).map(Reply::Text);
        Ok(Self { reply, ..Self::ending_at(last, transcript.messages) })
    }

    fn of_texts(column: &str, mut texts: Vec<String>, protocol: Protocol) -> anyhow::Result<Self> {
        texts.retain(|text| !text.trim().is_empty());
        ensure!(texts.len() <= MAX_TEXTS, "{column} has over {MAX_TEXTS} texts");
        let is_batch = !protocol.has_reply();
        let is_turns = ["turns", "conversation", "messages"].contains(&column);
        ensure!(
            is_batch || is_turns || texts.len() < 2,
            "{column} is a batch, which only OpenAIEmbeddings takes; for turns, name it in columns.messages"
        );
        let follow_ups = if is_batch { Vec::new() } else { texts.split_off(texts.len().min(1)) };
        Ok(Self { messages: texts.into_iter().map(Message::user).collect(), follow_ups, is_batch, ..Self::default() })
    }

    fn ending_at(last: Option<usize>, mut messages: Vec<Message>) -> Self {
        messages.truncate(last.map_or(0, |at| at + 1));
        // Long conversations come cut into parts, which may open with a reply.
        let opens = |message: &Message| awaits_a_reply(message) || !message.tool_calls().is_empty();
        let first = messages.iter().position(opens).unwrap_or(0);
        let is_wanted = |(at, message): &(usize, Message)| *at >= first || message.role == Role::System;
        Self {
            messages: messages.into_iter().enumerate().filter(is_wanted).map(|(_, message)| message).collect(),
            ..Self::default()
        }
    }

    fn add_system(&mut self, row: &Row) -> anyhow::Result<()> {
        let is_wanted = !self.is_batch && self.messages.first().is_some_and(|first| first.role != Role::System);
        let Some(name) = filled(row, &SYSTEM_COLUMNS).filter(|_| is_wanted) else { return Ok(()) };
        let content = match row.get(name).filter(|field| !field.is_text()) {
            Some(parts) => parts.to_json(),
            None => row.text(name)?.into(),
        };
        let mut system = Transcript::default();
        system.push(&json!({"role": "system", "content": content})).context(name).map_err(Unsendable)?;
        self.messages.splice(..0, system.messages);
        Ok(())
    }

    /// Gives the column that it used. One that names files is not.
    fn add_images(&mut self, row: &Row, prompt: &str) -> Option<&'static str> {
        let name = filled(row, &IMAGE_COLUMNS)?;
        let images: Vec<_> = listed(&row.get(name)?.to_json()).iter().map(image).collect::<Option<_>>()?;
        if self.messages.is_empty() {
            self.messages.push(Message::user(String::new()));
        }
        let (all, mut images) = (images.len(), images.into_iter());
        for message in self.messages.iter_mut().filter(|it| it.role == Role::User && it.images.is_empty()) {
            let text = std::mem::take(&mut message.content);
            let mut pieces = text.splitn(images.len() + 1, IMAGE_MARK);
            message.content.extend(pieces.next());
            for (piece, image) in pieces.zip(images.by_ref()) {
                message.append_image(image);
                message.content.push_str(piece);
            }
        }
        let question = self.messages.iter_mut().rfind(|message| message.role == Role::User)?;
        // The marks of turns that are not sent take their images with them.
        let marks = row.get(prompt).map_or(0, |it| it.to_string().matches(IMAGE_MARK).count());
        let unsent = marks.saturating_sub(all - images.len());
        images.skip(unsent).for_each(|image| question.append_image(image));
        Some(name)
    }
}

fn filled(row: &Row, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| row.get(name).is_some())
}

fn awaits_a_reply(message: &Message) -> bool {
    let says_something = !message.content.trim().is_empty() || !message.images.is_empty();
    message.role == Role::Tool || (message.role == Role::User && says_something)
}

/// A batch file or a log may mix requests for replies with requests for embeddings.
pub fn check_route(row: &Row, protocol: Protocol) -> anyhow::Result<()> {
    let route = filled(row, &["url", "endpoint", "path"]).and_then(|name| row.get(name)?.as_str()).unwrap_or_default();
    let route = route.trim().split('?').next().unwrap_or_default();
    let others: &[_] =
        if protocol.has_reply() { &["/embeddings"] } else { &["/completions", "/responses", "/messages"] };
    let other = others.iter().find(|end| route.ends_with(**end));
    other.map_or(Ok(()), |other| Err(anyhow!("it is a request to {other}, which is not target.protocol")))
}
