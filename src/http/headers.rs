//! Request headers that are known to be safe to write.

use std::{collections::BTreeMap, fmt};

use anyhow::ensure;
use reqwest::header::{HeaderName, HeaderValue};

/// These decide how a message is framed or encoded, which is for the client alone to say.
const RESERVED: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "expect", "transfer-encoding", "upgrade"];

#[derive(Clone, Default)]
pub struct Headers(BTreeMap<String, String>);

impl Headers {
    /// The error never shows the value, which may be a key.
    pub fn set(&mut self, name: &str, value: &str) -> anyhow::Result<()> {
        let name = name.to_ascii_lowercase();
        ensure!(name.parse::<HeaderName>().is_ok(), "{name:?} is not a header's name");
        ensure!(!RESERVED.contains(&&*name), "the header {name} cannot be set");
        ensure!(value.parse::<HeaderValue>().is_ok(), "the value of {name} has a line break or a control character");
        self.0.insert(name, value.to_owned());
        Ok(())
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.clone());
    }
}

impl fmt::Display for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, value)| write!(f, "{name}: {value}\r\n"))
    }
}
