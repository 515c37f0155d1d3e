//! One row of named fields, read as text, numbers or lists.

use std::{borrow::Cow, rc::Rc};

use anyhow::{Context, bail, ensure};
use serde_json::{Map, Value};

use super::marks::{Marks, could_group_thousands};
use crate::base::text::clip;

pub(super) const MAX_ROW_BYTES: usize = 16 << 20;

pub struct Row {
    /// Where it starts.
    pub line: usize,
    pub(super) fields: Map<String, Value>,
    /// The file's.
    pub(super) marks: Rc<Marks>,
    /// The fields that were not valid UTF-8, which matters only if their text is wanted.
    pub(super) garbled: Vec<String>,
}

impl Row {
    /// The whole row as a `T`, for files of our own, whose names are exact.
    pub fn parse<T: serde::de::DeserializeOwned>(self) -> anyhow::Result<T> {
        Ok(serde_path_to_error::deserialize(Value::Object(self.fields))?)
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// `None` for a field that is missing, null or blank.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.field(name).filter(|value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }

    pub fn text(&self, name: &str) -> anyhow::Result<Option<&str>> {
        ensure!(!self.garbled.iter().any(|field| same_name(field, name)), "{name} is not UTF-8; save the file as that");
        self.get(name)
            .map(|value| value.as_str().with_context(|| format!("{name} is {}, not text", shown(value))))
            .transpose()
    }

    /// Empty if it is missing. A table holds a list as JSON in a cell.
    pub fn list(&self, name: &str) -> anyhow::Result<Cow<'_, [Value]>> {
        let list = match self.get(name) {
            None => Some(Cow::default()),
            Some(Value::String(_)) => serde_json::from_str(self.text(name)?.unwrap_or_default()).ok().map(Cow::Owned),
            Some(value) => value.as_array().map(Cow::from),
        };
        list.with_context(|| format!("{name} is not a JSON list"))
    }

    pub fn number(&self, name: &str) -> anyhow::Result<Option<f64>> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let number = match value.as_str().map(str::trim) {
            Some(text) => self.marks.parse(text, || format!("line {}: {name} is {value}", self.line)),
            None => value.as_f64(),
        };
        let number = number.filter(|number: &f64| number.is_finite());
        number.map(Some).with_context(|| format!("{name} is {}, not a number", shown(value)))
    }

    pub fn within(&self, name: &str, max: f64) -> anyhow::Result<Option<f64>> {
        match self.number(name)? {
            Some(number) if !(0.0..=max).contains(&number) => bail!("{name} is {number}, outside 0 to {max}"),
            number => Ok(number),
        }
    }

    pub fn count(&self, name: &str) -> anyhow::Result<Option<u32>> {
        // A count is whole, so 2.000 is more likely two thousand than two.
        if let Some(text) = self.get(name).and_then(Value::as_str).map(str::trim) {
            ensure!(!could_group_thousands(text), "{name} is {text:?}, whose mark could be for decimals or thousands");
        }
        match self.within(name, u32::MAX.into())? {
            Some(number) if number.fract() != 0.0 => bail!("{name} is {number}, not a whole number"),
            number => Ok(number.map(|number| number as u32)),
        }
    }

    fn field(&self, name: &str) -> Option<&Value> {
        let loosely = || self.fields.iter().find(|(field, _)| same_name(field, name)).map(|(_, value)| value);
        self.fields.get(name).or_else(loosely)
    }
}

/// Case, spaces, hyphens and underscores make no difference.
pub(super) fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b" \t-_".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

pub(super) fn shown(value: &Value) -> String {
    clip(&value.to_string(), 60)
}
