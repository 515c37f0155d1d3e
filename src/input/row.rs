//! One row of named fields, read as text, numbers or lists.

use std::{borrow::Cow, rc::Rc};

use anyhow::{Context, bail, ensure};
use csv::ByteRecord;
use serde_json::{Map, Value};

use super::{
    field::Field,
    marks::{DecimalMarks, could_group_thousands},
};
use crate::base::json;

pub(super) const MAX_ROW_BYTES: usize = 16 << 20;
const MAX_WRAPPED_FIELDS: usize = 256;

pub struct Row {
    /// Where it starts, in lines or in a file without them in rows.
    pub line: usize,
    unit: &'static str,
    pub(super) fields: Fields,
    /// Values from inside its fields, or under other names. They come before `fields`.
    taken: Vec<Taken>,
    /// The file's.
    marks: Rc<DecimalMarks>,
}

struct Taken {
    name: String,
    value: Value,
    from: String,
    /// Whether the user asked for it.
    is_renamed: bool,
}

pub(super) enum Fields {
    Json(Map<String, Value>),
    Cells { columns: Rc<[String]>, cells: ByteRecord },
}

impl Row {
    pub(super) fn new(unit: &'static str, line: usize, fields: Fields, marks: &Rc<DecimalMarks>) -> Self {
        Self { line, unit, fields, taken: Vec::new(), marks: Rc::clone(marks) }
    }

    /// An object inside this row, to be read in the same way. Nothing in the fields `but` is copied.
    pub fn child(&self, object: &Value, but: &[&str]) -> anyhow::Result<Self> {
        let fields = object.as_object().context("it is not a JSON object")?.iter();
        let fields =
            fields.filter(|(name, _)| !but.contains(&name.as_str())).map(|(name, it)| (name.clone(), it.clone()));
        Ok(Self::new(self.unit, self.line, Fields::Json(fields.collect()), &self.marks))
    }

    pub fn place(&self) -> String {
        format!("{} {}", self.unit, self.line)
    }

    /// The field of that name, or what its dots lead to. An object on the way may be held as text.
    pub fn at(&self, path: &str) -> Option<Value> {
        if let Some(field) = self.field(path) {
            return Some(field.to_json());
        }
        let (head, rest) = path.split_once('.')?;
        let inside = |value: Value, name| object(value)?.into_iter().find(|(key, _)| same_name(key, name));
        rest.split('.').try_fold(self.field(head)?.to_json(), |value, name| Some(inside(value, name)?.1))
    }

    /// If `name` is an object, its fields become the row's own, but for those that the row has.
    pub fn unwrap(&mut self, name: &str) {
        for (inner, value) in self.field(name).and_then(|field| object(field.to_json())).into_iter().flatten() {
            if self.get(&inner).is_none() || same_name(&inner, name) {
                self.taken.push(Taken { name: inner, value, from: name.into(), is_renamed: false });
            }
        }
    }

    /// Adds `value`, which is from `path`, as `name`.
    pub fn adopt(&mut self, path: &str, name: &str, value: Value, is_renamed: bool) {
        let from = if self.has(path) { path } else { path.split('.').next().unwrap_or(path) };
        self.taken.push(Taken { name: name.into(), value, from: from.into(), is_renamed });
    }

    /// The first of `names` that the user gave a field of their own for.
    pub fn renamed<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| self.taken.iter().any(|it| it.is_renamed && it.name == *name))
    }

    /// The whole row as a `T`, for files of our own, whose names are exact.
    pub fn parse<T: serde::de::DeserializeOwned>(self) -> anyhow::Result<T> {
        let Fields::Json(object) = self.fields else { bail!("it is a table, not JSON") };
        Ok(serde_path_to_error::deserialize(Value::Object(object))?)
    }

    /// Those of the fields that say something: they are not blank, or an empty list or object.
    pub fn filled_names(&self) -> Vec<&str> {
        let says_something = |value: &Value| match value {
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => !Field::Json(value).is_blank(),
        };
        let own: Vec<_> = match &self.fields {
            Fields::Json(object) => {
                object.iter().filter(|(_, value)| says_something(value)).map(|(name, _)| &**name).collect()
            }
            Fields::Cells { columns, cells } => {
                let filled =
                    columns.iter().zip(cells).filter(|(_, cell)| !matches!(cell.trim_ascii(), b"" | b"[]" | b"{}"));
                filled.map(|(name, _)| &**name).collect()
            }
        };
        let taken = self.taken.iter().filter(|it| says_something(&it.value)).map(|it| &*it.name);
        own.into_iter().chain(taken).filter(|name| !self.taken.iter().any(|it| same_name(&it.from, name))).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// `None` for a field that is missing, null or blank.
    pub fn get(&self, name: &str) -> Option<Field<'_>> {
        self.field(name).filter(|field| !field.is_blank())
    }

    pub fn text(&self, name: &str) -> anyhow::Result<Option<&str>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        ensure!(field.is_text(), "{name} is {}, not text", field.clipped());
        field.as_str().map(Some).with_context(|| format!("{name} is not UTF-8; save the file as that"))
    }

    /// Empty if it is missing. A table holds a list as JSON in a cell.
    pub fn list(&self, name: &str) -> anyhow::Result<Cow<'_, [Value]>> {
        let list = match self.get(name) {
            None => Some(Cow::default()),
            Some(Field::Json(Value::Array(items))) => Some(Cow::from(items)),
            Some(field) if field.is_text() => {
                let text = self.text(name)?.unwrap_or_default();
                json::check_size(text.as_bytes()).with_context(|| name.to_owned())?;
                serde_json::from_str(text).ok().map(Cow::Owned)
            }
            Some(Field::Json(Value::Object(_))) => {
                bail!("{name} is no list; save a data frame with orient=\"records\"")
            }
            Some(_) => None,
        };
        list.with_context(|| format!("{name} is not a JSON list"))
    }

    pub fn number(&self, name: &str) -> anyhow::Result<Option<f64>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        let number = match field.as_str().map(str::trim) {
            Some(text) => self.marks.parse(text, || format!("{}: {name} is {field}", self.place())),
            None => field.as_json().and_then(Value::as_f64),
        };
        let number = number.filter(|number: &f64| number.is_finite());
        number.map(Some).with_context(|| format!("{} is {}, not a number", self.own_name(name), field.clipped()))
    }

    pub fn within(&self, name: &str, max: f64) -> anyhow::Result<Option<f64>> {
        match self.number(name)? {
            Some(number) if !(0.0..=max).contains(&number) => bail!("{name} is {number}, outside 0 to {max}"),
            number => Ok(number),
        }
    }

    pub fn count(&self, name: &str) -> anyhow::Result<Option<u32>> {
        // A count is whole, so 2.000 is more likely two thousand than two.
        if let Some(text) = self.get(name).and_then(Field::as_str).map(str::trim) {
            ensure!(!could_group_thousands(text), "{name} is {text:?}, whose mark could be for decimals or thousands");
        }
        match self.within(name, u32::MAX.into())? {
            Some(number) if number.fract() != 0.0 => bail!("{name} is {number}, not a whole number"),
            number => Ok(number.map(|number| number as u32)),
        }
    }

    pub fn flag(&self, name: &str) -> anyhow::Result<Option<bool>> {
        let Some(field) = self.get(name) else { return Ok(None) };
        let text = field.as_str().map_or_else(|| field.to_string(), str::to_owned);
        match &*text.trim().to_ascii_lowercase() {
            "true" | "yes" | "1" | "1.0" => Ok(Some(true)),
            "false" | "no" | "0" | "0.0" => Ok(Some(false)),
            _ => bail!("{name} is {}, not true or false", field.clipped()),
        }
    }

    fn own_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.taken.iter().find(|it| it.is_renamed && it.name == name).map_or(name, |it| &it.from)
    }

    fn field(&self, name: &str) -> Option<Field<'_>> {
        if let Some(taken) = self.taken.iter().rfind(|it| same_name(&it.name, name)) {
            return Some(Field::Json(&taken.value));
        }
        match &self.fields {
            Fields::Json(object) => {
                let loosely = || object.iter().find(|(key, _)| same_name(key, name)).map(|(_, value)| value);
                object.get(name).or_else(loosely).map(Field::Json)
            }
            Fields::Cells { columns, cells } => {
                cells.get(columns.iter().position(|column| same_name(column, name))?).map(Field::Cell)
            }
        }
    }
}

/// One with very many fields is data, and no wrapper.
fn object(value: Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(fields) if fields.len() <= MAX_WRAPPED_FIELDS => Some(fields),
        Value::String(text) if text.trim_start().starts_with('{') => object(json::parse(text.as_bytes()).ok()?),
        _ => None,
    }
}

/// Case, spaces, hyphens and underscores make no difference.
pub fn same_name(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

pub(super) fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !matches!(byte, b' ' | b'\t' | b'-' | b'_')).map(|byte| byte.to_ascii_lowercase())
}
