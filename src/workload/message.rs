//! One message of a prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::skip_serializing_none;

/// A file's digest is taken of these, so what a message lacks is left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// In order, each with its place in `content`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<(usize, Image)>,
    /// `tool_calls`, `tool_call_id` and the like, as OpenAI's chat has them.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub url: String,
    pub detail: Option<String>,
}

pub enum Part<'a> {
    Text(&'a str),
    Image(&'a Image),
}

impl Message {
    pub fn new(role: Role, content: String) -> Self {
        Self { role, content, images: Vec::new(), fields: Map::new() }
    }

    pub fn user(content: String) -> Self {
        Self::new(Role::User, content)
    }

    pub fn joined(messages: &[Self]) -> String {
        messages.iter().map(|message| message.content.as_str()).collect()
    }

    pub fn prepend(&mut self, text: &str) {
        self.content.insert_str(0, text);
        self.images.iter_mut().for_each(|(place, _)| *place += text.len());
    }

    pub fn append_image(&mut self, image: Image) {
        self.images.push((self.content.len(), image));
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let images = self.images.iter().map(|(place, image)| (*place, Some(image)));
        let runs = images.chain([(self.content.len(), None)]).scan(0, |start, (end, image)| {
            let text = Some(&self.content[std::mem::replace(start, end)..end]).filter(|text| !text.is_empty());
            Some(text.map(Part::Text).into_iter().chain(image.map(Part::Image)))
        });
        runs.flatten()
    }

    /// Plain text, or with images a list of parts in an API's own form.
    pub fn content_as<'a>(&'a self, part: impl Fn(Part<'a>) -> Value) -> Value {
        if self.images.is_empty() { self.content.as_str().into() } else { self.parts().map(part).collect() }
    }

    /// With the tools that it calls.
    pub fn text(&self) -> String {
        self.tool_calls().iter().fold(self.content.clone(), |text, call| text + &call["function"].to_string())
    }

    pub fn tool_calls(&self) -> &[Value] {
        self.fields.get("tool_calls").and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn tool_call_id(&self) -> Option<&Value> {
        self.fields.get("tool_call_id")
    }

    pub fn has_only_calls(&self) -> bool {
        self.content.is_empty() && !self.tool_calls().is_empty()
    }
}
