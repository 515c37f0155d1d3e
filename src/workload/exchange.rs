//! A dataset's row, in any of its formats, as a prompt and what is known of its reply.

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    content::{Message, Role},
    unused_fields::UnusedFields,
};
use crate::{api::MAX_TOKENS, base::text::clip, input::Row};

/// Each list is in order of preference.
pub const PROMPT_COLUMNS: [&str; 7] =
    ["conversations", "messages", "prompt", "instruction", "question", "text", "input"];
const SYSTEM_COLUMNS: [&str; 2] = ["system", "system_prompt"];
const REPLY_COLUMNS: [&str; 4] = ["completion", "response", "output", "answer"];
const REPLY_LENGTH_COLUMNS: [&str; 4] = ["output_tokens", "output_length", "max_completion_tokens", "max_tokens"];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// They end with the user's, or there are none.
    pub messages: Vec<Message>,
    pub reply: Option<Reply>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Text(String),
    Tokens(u32),
}

impl Exchange {
    pub fn of(row: &Row, unused: &mut UnusedFields) -> anyhow::Result<Self> {
        let column = filled(row, &PROMPT_COLUMNS).or_else(|| PROMPT_COLUMNS.into_iter().find(|name| row.has(name)));
        let column = column.with_context(|| format!("it has none of {}", PROMPT_COLUMNS.join(", ")))?;
        let is_transcript = ["conversations", "messages"].contains(&column);
        // Alpaca and Dolly put what an instruction is about in a column of its own.
        let subject = filled(row, &["context", "input"]).filter(|name| *name != column && !is_transcript);
        let used = [Some(column), subject].into_iter().flatten().chain(SYSTEM_COLUMNS).chain(REPLY_COLUMNS);
        unused.note(row, &Vec::from_iter(used.chain(REPLY_LENGTH_COLUMNS)));
        let mut exchange = match column {
            // Other tools send the first exchange of a ShareGPT conversation, and so do we, to be comparable.
            "conversations" => {
                Self::ending_at(|said| said.iter().position(is_question), transcript(row, column, true)?)
            }
            "messages" => Self::ending_at(|said| said.iter().rposition(is_question), transcript(row, column, false)?),
            _ => {
                let subject = subject.map(|name| row.text(name)).transpose()?.flatten();
                let prompt = row.text(column)?.map(|prompt| [prompt].into_iter().chain(subject).collect::<Vec<_>>());
                Self {
                    messages: prompt.map(|parts| Message::user(parts.join("\n\n"))).into_iter().collect(),
                    reply: None,
                }
            }
        };
        if let Some(name) = filled(row, &SYSTEM_COLUMNS)
            && exchange.messages.first().is_some_and(|first| first.role != Role::System)
        {
            exchange
                .messages
                .insert(0, Message { role: Role::System, content: row.text(name)?.unwrap_or_default().into() });
        }
        if let Some(name) = filled(row, &REPLY_LENGTH_COLUMNS) {
            row.within(name, MAX_TOKENS.into())?;
            exchange.reply = row.count(name)?.map(Reply::Tokens);
        } else if exchange.reply.is_none()
            && let Some(name) =
                filled(row, &REPLY_COLUMNS).filter(|name| row.get(name).is_some_and(|field| field.is_text()))
        {
            exchange.reply = row.text(name)?.map(|text| Reply::Text(text.into()));
        }
        Ok(exchange)
    }

    fn ending_at(question: impl Fn(&[Message]) -> Option<usize>, mut messages: Vec<Message>) -> Self {
        let after = messages.split_off(question(&messages).map_or(0, |at| at + 1));
        // Long conversations come cut into parts, which may open with a reply.
        let first_question = messages.iter().position(is_question).unwrap_or(0);
        let is_wanted = |(at, message): &(usize, Message)| *at >= first_question || message.role == Role::System;
        Self {
            messages: messages.into_iter().enumerate().filter(is_wanted).map(|(_, message)| message).collect(),
            reply: after
                .into_iter()
                .next()
                .filter(|next| next.role == Role::Assistant)
                .map(|next| Reply::Text(next.content)),
        }
    }
}

fn filled(row: &Row, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| row.get(name).is_some())
}

fn is_question(message: &Message) -> bool {
    message.role == Role::User && !message.content.trim().is_empty()
}

fn transcript(row: &Row, column: &str, only_first_exchange: bool) -> anyhow::Result<Vec<Message>> {
    let mut messages = Vec::new();
    for (index, item) in row.list(column)?.iter().enumerate() {
        let is_answer = messages.last().is_some_and(is_question);
        messages.push(message(item).with_context(|| format!("{column}[{index}]"))?);
        if is_answer && only_first_exchange {
            break;
        }
    }
    Ok(messages)
}

fn message(item: &Value) -> anyhow::Result<Message> {
    let either = |one, other| item.get(one).or(item.get(other));
    let role = either("role", "from").and_then(Value::as_str).context("it has no role")?;
    let role = match role.trim().to_lowercase().as_str() {
        "system" | "developer" => Role::System,
        "user" | "human" => Role::User,
        "assistant" | "gpt" | "chatgpt" | "bing" | "bard" | "model" => Role::Assistant,
        _ => bail!("the role {:?} is none of system, user and assistant", clip(role, 40)),
    };
    ensure!(item["tool_calls"].as_array().is_none_or(Vec::is_empty), "tool calls cannot be sent");
    let content = match either("content", "value") {
        Some(Value::String(text)) => Some(text.clone()),
        Some(Value::Array(parts)) => parts.iter().map(|part| part["text"].as_str()).collect(),
        _ => None,
    };
    Ok(Message { role, content: content.context("its content is not all text")? })
}
