//! The content of a chat's reply, which is text or a list of typed parts.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};
use serde_json::Value;

#[derive(Default)]
pub struct Content<'a> {
    pub text: Cow<'a, str>,
    pub thinking: String,
}

// An untagged enum would copy every token.
impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'a> Visitor<'a> for ContentVisitor {
    type Value = Content<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a list of parts")
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Content<'a>, E> {
        Ok(Content { text: text.into(), ..Content::default() })
    }

    fn visit_str<E>(self, text: &str) -> Result<Content<'a>, E> {
        Ok(Content { text: text.to_owned().into(), ..Content::default() })
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut parts: A) -> Result<Content<'a>, A::Error> {
        let mut content = Content::default();
        while let Some(part) = parts.next_element::<Value>()? {
            let kind = part["type"].as_str().unwrap_or_default();
            let is_thinking = kind.contains("think") || kind.contains("reason");
            append_text(&part, if is_thinking { &mut content.thinking } else { content.text.to_mut() });
        }
        Ok(content)
    }
}

/// Mistral's thinking is itself a list of parts.
fn append_text(value: &Value, text: &mut String) {
    match value {
        Value::String(more) => text.push_str(more),
        Value::Array(parts) => parts.iter().for_each(|part| append_text(part, text)),
        Value::Object(_) => {
            ["text", "thinking", "reasoning", "summary", "refusal"].iter().for_each(|it| append_text(&value[it], text));
        }
        _ => {}
    }
}
