//! One value of a row.

use std::fmt;

use serde_json::Value;

use crate::base::text::clip;

#[derive(Clone, Copy)]
pub enum Field<'a> {
    Json(&'a Value),
    /// Kept as bytes, since its encoding matters only if its text is wanted.
    Cell(&'a [u8]),
}

impl<'a> Field<'a> {
    /// Whether it is a string or a cell, in any encoding.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Json(Value::String(_)) | Self::Cell(_))
    }

    /// `None` unless it is text in UTF-8.
    pub fn as_str(self) -> Option<&'a str> {
        match self {
            Self::Json(value) => value.as_str(),
            Self::Cell(bytes) => str::from_utf8(bytes).ok(),
        }
    }

    pub fn as_json(self) -> Option<&'a Value> {
        if let Self::Json(value) = self { Some(value) } else { None }
    }

    pub fn to_json(self) -> Value {
        match self {
            Self::Json(value) => value.clone(),
            Self::Cell(bytes) => String::from_utf8_lossy(bytes).into(),
        }
    }

    /// As a name or an id, which a file may hold as text or as a number. A data frame writes 7 as 7.0.
    pub fn label(self) -> String {
        let text = self.as_str().map_or_else(|| self.to_string(), |text| text.trim().to_owned());
        text.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(&text).to_owned()
    }

    pub fn is_blank(self) -> bool {
        self.as_json().is_some_and(Value::is_null) || self.as_str().is_some_and(|text| text.trim().is_empty())
    }

    /// Short enough for a message.
    pub fn clipped(self) -> String {
        clip(&self.to_string(), 60)
    }
}

/// As JSON, so that text is quoted.
impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(value) => value.fmt(f),
            Self::Cell(bytes) => Value::from(String::from_utf8_lossy(bytes)).fmt(f),
        }
    }
}
