//! Recorded messages, as OpenAI, Anthropic, OpenTelemetry or ShareGPT write them.

use std::collections::{BTreeMap, VecDeque};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::{
    image_source::image,
    message::{Message, Role},
};
use crate::base::{json, text::clip};

/// Those of a chat's message that go out as they came in.
const KEPT_FIELDS: [&str; 4] = ["name", "tool_call_id", "reasoning", "reasoning_content"];
/// Where LLaVA's format has a row's image go.
pub const IMAGE_MARK: &str = "<image>";
const NO_IMAGE: &str = "its image is neither a URL nor the picture itself";
const MAX_OPEN_CALLS: usize = 1000;

#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<Message>,
    /// Whether the row lists its images, so that a part need only mark the place of one.
    pub has_images_apart: bool,
    /// By message. Servers drop the reasoning of earlier turns, but had to write that of a reply.
    thoughts: BTreeMap<usize, String>,
    /// Older formats give calls no id, but servers need one to match each with its result.
    calls: usize,
    unanswered: VecDeque<Value>,
}

impl Transcript {
    pub fn push(&mut self, item: &Value) -> anyhow::Result<()> {
        let (role, content) = (any_of(item, &["role", "from"]), any_of(item, &["content", "value", "parts"]));
        let Some(role) = role.as_str() else { return self.push_item(item) };
        let role = match role.trim().to_lowercase().as_str() {
            "system" | "developer" => Role::System,
            "user" | "human" => Role::User,
            "assistant" | "gpt" | "chatgpt" | "bing" | "bard" | "model" => Role::Assistant,
            "tool" | "function" | "observation" | "function_response" | "tool_response" | "ipython" => Role::Tool,
            "function_call" | "tool_call" => return self.push_calls(content),
            _ => bail!("the role {:?} is none of system, user, assistant and tool", clip(role, 40)),
        };
        let mut message = Message::new(role, String::new());
        for name in KEPT_FIELDS.into_iter().filter(|name| item[name].as_str().is_some_and(|text| !text.is_empty())) {
            message.fields.insert(name.into(), item[name].clone());
        }
        let before = self.messages.len();
        self.fill(&mut message, content)?;
        // Ollama's.
        for picture in listed(&item["images"]) {
            message.append_image(image(&picture).context(NO_IMAGE)?);
        }
        listed(any_of(item, &["tool_calls", "function_call"])).iter().try_for_each(|it| self.call(&mut message, it))?;
        // Results that came as its parts are messages of their own by now.
        if self.messages.len() == before || message.parts().next().is_some() {
            self.add(message);
        }
        Ok(())
    }

    /// All that a model wrote for the message at `index`, if that is a reply.
    pub fn written(&self, index: usize) -> Option<String> {
        let message = self.messages.get(index).filter(|it| it.role == Role::Assistant)?;
        let field = ["reasoning", "reasoning_content"].iter().find_map(|name| message.fields.get(*name)?.as_str());
        let thought = field.or(self.thoughts.get(&index).map(String::as_str));
        Some(thought.unwrap_or_default().to_owned() + &message.text())
    }

    /// The Responses API lists calls and results beside the messages.
    fn push_item(&mut self, item: &Value) -> anyhow::Result<()> {
        match item["type"].as_str() {
            Some("function_call") => self.push_calls(item),
            Some("function_call_output") => self.push_result(item),
            Some("reasoning") => Ok(()),
            _ => bail!("it has no role"),
        }
    }

    fn push_calls(&mut self, calls: &Value) -> anyhow::Result<()> {
        let said = self.messages.pop_if(|last| last.role == Role::Assistant);
        let mut message = said.unwrap_or(Message::new(Role::Assistant, String::new()));
        listed(calls).iter().try_for_each(|call| self.call(&mut message, call))?;
        self.add(message);
        Ok(())
    }

    fn push_result(&mut self, part: &Value) -> anyhow::Result<()> {
        let mut message = Message::new(Role::Tool, String::new());
        let id = any_of(part, &["tool_use_id", "call_id", "id"]);
        message.fields.extend(id.is_string().then(|| ("tool_call_id".into(), id.clone())));
        self.fill(&mut message, any_of(part, &["content", "output", "response", "result"]))?;
        self.add(message);
        Ok(())
    }

    fn add(&mut self, mut message: Message) {
        if message.role == Role::Tool {
            let named = message.tool_call_id().cloned();
            let id = named.or(self.unanswered.front().cloned()).unwrap_or_else(|| self.new_id());
            self.unanswered.retain(|open| *open != id);
            message.fields.insert("tool_call_id".into(), id);
        } else if message.tool_calls().is_empty() {
            self.unanswered.clear();
        }
        self.messages.push(message);
    }

    fn fill(&mut self, message: &mut Message, content: &Value) -> anyhow::Result<()> {
        let is_part = |part: &Value| part.is_string() || part["type"].is_string() || part["text"].is_string();
        match content {
            Value::Null => {}
            Value::String(text) => message.content.push_str(text),
            Value::Array(parts) if message.role != Role::Tool || parts.iter().all(is_part) => {
                parts.iter().try_for_each(|part| self.part(message, part))?;
            }
            Value::Object(_) if message.role != Role::Tool => self.part(message, content)?,
            data => message.content.push_str(&data.to_string()),
        }
        Ok(())
    }

    fn part(&mut self, message: &mut Message, part: &Value) -> anyhow::Result<()> {
        let kind = part["type"].as_str().unwrap_or(if part["image_url"].is_null() { "text" } else { "image" });
        match kind {
            "text" | "input_text" | "output_text" | "refusal" => {
                let text = part.as_str().or(any_of(part, &["text", "value", "content", "refusal"]).as_str());
                message.content.push_str(text.context("a part of its content has no text")?);
            }
            "thinking" | "redacted_thinking" | "reasoning" => {
                let thought = any_of(part, &["thinking", "text", "content"]).as_str();
                self.thoughts.entry(self.messages.len()).or_default().extend(thought);
            }
            "tool_use" | "tool_call" => self.call(message, part.get("value").unwrap_or(part))?,
            "tool_result" | "tool_call_response" => self.push_result(part)?,
            _ if kind.contains("image") || part["modality"] == "image" => match image(part) {
                None if self.has_images_apart => message.content.push_str(IMAGE_MARK),
                found => message.append_image(found.context(NO_IMAGE)?),
            },
            _ => bail!("its content has a part of type {:?}, which cannot be sent", clip(kind, 40)),
        }
        Ok(())
    }

    fn call(&mut self, message: &mut Message, call: &Value) -> anyhow::Result<()> {
        let call = &parsed(call);
        let function = call.get("function").unwrap_or(call);
        let name = function["name"].as_str().context("its tool call has no name")?;
        let arguments = match any_of(function, &["arguments", "input", "parameters"]) {
            Value::Null => "{}".into(),
            Value::String(text) => text.clone(),
            data => data.to_string(),
        };
        let id = Some(any_of(call, &["call_id", "id"])).filter(|id| id.is_string()).cloned();
        let id = id.unwrap_or_else(|| self.new_id());
        ensure!(self.unanswered.len() < MAX_OPEN_CALLS, "over {MAX_OPEN_CALLS} tool calls in a row have no result");
        self.unanswered.push_back(id.clone());
        let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
        if let Value::Array(calls) = message.fields.entry("tool_calls").or_insert(json!([])) {
            calls.push(call);
        }
        Ok(())
    }

    /// Mistral takes only nine letters and digits.
    fn new_id(&mut self) -> Value {
        self.calls += 1;
        format!("call{:05}", self.calls).into()
    }
}

pub fn any_of<'a>(item: &'a Value, names: &[&str]) -> &'a Value {
    names.iter().map(|name| &item[name]).find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// Files often hold JSON as text.
pub fn parsed(value: &Value) -> Value {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['[', '{']));
    text.and_then(|text| json::parse(text.as_bytes()).ok()).unwrap_or_else(|| value.clone())
}

/// One, several or none.
pub fn listed(value: &Value) -> Vec<Value> {
    match parsed(value) {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        one => vec![one],
    }
}
