//! Brings a row's fields to their usual names: out of the objects that logs wrap them in, and from the file's own.

use anyhow::bail;
use serde_json::Value;

use super::transcript::parsed;
use crate::{
    api::Columns,
    input::{Row, same_name},
};

/// Outermost first.
const WRAPPERS: [&str; 5] = ["request", "request_body", "payload", "body", "kwargs"];
const USAGES: [&str; 6] = [
    "usage",
    "response.usage",
    "response.body.usage",
    "response_body.usage",
    "usage_metadata",
    "response.usage_metadata",
];
/// A name within a usage, and the usual one. The last four are Langfuse's and Gemini's.
const USAGE_COUNTS: [(&str, &str); 10] = [
    ("prompt_tokens", "usage.prompt_tokens"),
    ("completion_tokens", "usage.completion_tokens"),
    ("input_tokens", "usage.input_tokens"),
    ("output_tokens", "usage.output_tokens"),
    ("cache_read_input_tokens", "usage.cache_read_input_tokens"),
    ("cache_creation_input_tokens", "usage.cache_creation_input_tokens"),
    ("input", "usage.input_tokens"),
    ("output", "usage.output_tokens"),
    ("prompt_token_count", "usage.prompt_tokens"),
    ("candidates_token_count", "usage.completion_tokens"),
];
/// Envoy and nginx write `-` for a value that they lack.
const MAY_BE_A_DASH: [&str; 4] = ["prompt_tokens", "completion_tokens", "model", "session_id"];
const ANSWERS: [&str; 2] = ["response.choices", "response.body.choices"];

pub struct Renaming {
    /// The field of `columns`, the usual name and the file's, with whether a row has had it.
    names: Vec<(&'static str, &'static str, String, bool)>,
}

impl Renaming {
    pub fn new(columns: Option<&Columns>) -> Self {
        let it = columns.cloned().unwrap_or_default();
        let names = [
            ("timestamp", "timestamp", it.timestamp),
            ("prompt", "prompt", it.prompt),
            ("messages", "messages", it.messages),
            ("system", "system", it.system),
            ("tools", "tools", it.tools),
            ("images", "images", it.images),
            ("reply", "completion", it.reply),
            ("inputTokens", "prompt_tokens", it.input_tokens),
            ("outputTokens", "completion_tokens", it.output_tokens),
            ("model", "model", it.model),
            ("session", "session_id", it.session),
        ];
        Self { names: names.into_iter().filter_map(|(field, usual, own)| Some((field, usual, own?, false))).collect() }
    }

    /// What marks a table's header: the file's own name for one of `usual` where there is one.
    pub fn key_columns(&self, usual: &[&str]) -> Vec<String> {
        let own = self.names.iter().filter(|(_, name, ..)| usual.contains(name)).map(|(_, _, own, _)| own);
        let own = Vec::from_iter(own.flat_map(|own| [own, own.split('.').next().unwrap_or(own)]).map(String::from));
        if own.is_empty() { usual.iter().map(|name| name.to_string()).collect() } else { own }
    }

    pub fn apply(&mut self, row: &mut Row) {
        let renamed = Vec::from_iter(self.names.iter().map(|(_, _, own, _)| row.at(own)));
        WRAPPERS.iter().for_each(|wrapper| row.unwrap(wrapper));
        if let Some((path, usage)) = USAGES.iter().find_map(|path| Some((path, row.at(path)?))) {
            let counts = parsed(&usage).as_object().cloned().unwrap_or_default();
            for (name, usual) in USAGE_COUNTS {
                if let Some((_, count)) = counts.iter().find(|(own, _)| same_name(own, name)) {
                    row.adopt(path, usual, count.clone(), false);
                }
            }
        }
        if let Some((path, choices)) = ANSWERS.iter().find_map(|path| Some((path, row.at(path)?))) {
            row.adopt(path, "choices", choices, false);
        }
        for ((_, usual, own, is_seen), value) in self.names.iter_mut().zip(renamed) {
            let value = value.or_else(|| row.at(own));
            *is_seen |= value.is_some();
            row.adopt(own, usual, value.unwrap_or_default(), true);
        }
        for name in MAY_BE_A_DASH {
            if row.get(name).and_then(|it| it.as_str()).is_some_and(|text| text.trim() == "-") {
                row.adopt(name, name, Value::Null, false);
            }
        }
    }

    pub fn finish(&self) -> anyhow::Result<()> {
        match self.names.iter().find(|(.., is_seen)| !is_seen) {
            Some((field, _, own, _)) => bail!("columns.{field}: no row has {own:?}"),
            None => Ok(()),
        }
    }
}
