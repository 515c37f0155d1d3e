//! One request's content.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct RequestContent {
    /// An index into the run's models.
    pub model: usize,
    /// An API with no roles is sent their contents end to end.
    pub messages: Vec<Message>,
    /// Exact with a tokenizer. Without one, it is an estimate for made-up text and unknown for a dataset's.
    pub input_tokens: Option<u32>,
    pub output: OutputLength,
    /// Which of a workload's shared prefixes it starts with.
    pub group: Option<u32>,
    /// The end of the prompt, which can go on a session in place of the whole.
    pub question: Option<Question>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputLength {
    Exactly(u32),
    /// The model ends its reply when it will.
    AtMost(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub text: String,
    pub tokens: u32,
}

impl Message {
    pub fn user(content: String) -> Self {
        Self { role: Role::User, content }
    }

    pub fn joined(messages: &[Self]) -> String {
        messages.iter().map(|message| message.content.as_str()).collect()
    }
}

impl OutputLength {
    pub fn max(self) -> u32 {
        let (Self::Exactly(tokens) | Self::AtMost(tokens)) = self;
        tokens
    }

    pub fn exact(self) -> Option<u32> {
        matches!(self, Self::Exactly(_)).then_some(self.max())
    }
}
