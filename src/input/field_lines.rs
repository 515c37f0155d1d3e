//! The line on which each field of a YAML document stands.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_saphyr::Spanned;

/// By key, or by index.
#[derive(Default)]
pub struct FieldLines(BTreeMap<String, (u64, FieldLines)>);

impl FieldLines {
    /// Of a path like `spec.models[0].name`, or of as much of it as there is.
    pub fn line_of(&self, path: &str) -> Option<u64> {
        let (mut field_lines, mut line) = (self, None);
        for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
            let Some((found, inner)) = field_lines.0.get(step) else { break };
            (field_lines, line) = (inner, Some(*found));
        }
        line
    }

    pub fn take(&mut self, step: &str) -> Self {
        self.0.remove(step).unwrap_or_default().1
    }
}

impl<'de> Deserialize<'de> for FieldLines {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars {
    ($($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for FieldLines {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str),
        visit_unit(),
        visit_none()
    );

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some((key, inner)) = fields.next_entry::<Spanned<String>, Self>()? {
            self.0.insert(key.value, (key.referenced.line(), inner));
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.insert(self.0.len().to_string(), (item.referenced.line(), item.value));
        }
        Ok(self)
    }
}
