//! What a row says of its reply, where it gives no count.

use serde_json::{Value, json};

use super::transcript::{Transcript, listed};
use crate::input::Row;

/// In order of preference.
const ANSWER_COLUMNS: [&str; 5] = ["completion", "response", "output", "answer", "choices"];
const STATUS_COLUMNS: [&str; 3] = ["status", "status_code", "response_code"];

/// All that the model wrote, with its reasoning and its calls.
pub fn answer(row: &Row) -> anyhow::Result<Option<String>> {
    for (name, field) in ANSWER_COLUMNS.into_iter().filter_map(|name| Some((name, row.get(name)?))) {
        if name != "choices" && field.is_text() {
            return Ok(row.text(name)?.map(String::from));
        }
        if let Some(said) = listed(&field.to_json()).first().and_then(written) {
            return Ok(Some(said));
        }
    }
    Ok(None)
}

/// A quiz has `choices` too, but those are part of its question.
pub fn answer_columns(row: &Row) -> &'static [&'static str] {
    let is_quiz = row.get("choices").is_some_and(|it| listed(&it.to_json()).iter().any(|it| written(it).is_none()));
    &ANSWER_COLUMNS[..ANSWER_COLUMNS.len() - usize::from(is_quiz)]
}

/// Whether a logged request got an error, whose text is then no answer.
pub fn has_failed(row: &Row) -> bool {
    let is_bad = |status: String| match status.parse::<u16>() {
        Ok(code) => (400..600).contains(&code),
        Err(_) => ["error", "failed", "failure"].contains(&&*status.to_lowercase()),
    };
    STATUS_COLUMNS.into_iter().filter_map(|name| row.get(name)).any(|status| is_bad(status.label()))
}

/// Of a choice or a message.
fn written(item: &Value) -> Option<String> {
    let mut message = item.get("message").unwrap_or(item).as_object()?.clone();
    let text = item["text"].as_str().map(String::from);
    if text.is_some() || !["role", "content", "tool_calls"].iter().any(|name| message.contains_key(*name)) {
        return text;
    }
    message.entry("role").or_insert(json!("assistant"));
    let mut said = Transcript::default();
    said.push(&message.into()).ok().and_then(|()| said.written(0))
}
