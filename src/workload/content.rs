//! One request's content.

use serde_json::{Map, Value};

use super::message::Message;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequestContent {
    /// An index into the run's models.
    pub model: usize,
    /// An API with no roles is sent their contents end to end, and that for embeddings takes them as a batch.
    pub messages: Vec<Message>,
    /// `tools`, `tool_choice` and the like, as OpenAI's chat has them.
    pub options: Map<String, Value>,
    /// Of its text. Exact with a tokenizer. Without one, it is an estimate for made-up text and unknown for a file's.
    pub input_tokens: Option<u32>,
    pub output: OutputLength,
    /// Which of a workload's shared prefixes it starts with.
    pub group: Option<u32>,
    /// How many its session has, if each carries the replies before it.
    pub turns: Option<u32>,
    /// The end of the prompt, which can go on any session in place of the whole.
    pub question: Option<Question>,
    /// The questions that its own session has yet to ask.
    pub follow_ups: Vec<Question>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OutputLength {
    Exactly(u32),
    /// The model ends its reply when it will.
    AtMost(u32),
    /// Of an embedding.
    #[default]
    None,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub message: Message,
    pub tokens: u32,
}

impl RequestContent {
    /// All the text that a model reads, in its order.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        let tools = self.options.get("tools").map(Value::to_string);
        tools.into_iter().chain(self.messages.iter().map(Message::text))
    }

    pub fn images(&self) -> usize {
        self.messages.iter().map(|message| message.images.len()).sum()
    }
}

impl OutputLength {
    pub fn max(self) -> u32 {
        match self {
            Self::Exactly(tokens) | Self::AtMost(tokens) => tokens,
            Self::None => 0,
        }
    }

    pub fn exact(self) -> Option<u32> {
        matches!(self, Self::Exactly(_)).then_some(self.max())
    }
}
