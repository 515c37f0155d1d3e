use std::{borrow::Cow, fmt, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

/// The longer numbers are those that a span such as 1.3333333s is printed as.
pub(super) const PATTERN: &str =
    r"^(([0-9]{1,9}(\.[0-9]+)?(ns|us|ms|s|m|h))+|[0-9]{10,18}ns|[0-9]{10,15}us|[0-9]{10,12}ms)$";

/// A length of time written the Go way, such as `250ms` or `1m30s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

/// The unit of a time that is written as a plain number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TimeUnit {
    S,
    Ms,
    Us,
}

impl TimeUnit {
    pub(crate) fn nanos(self) -> f64 {
        match self {
            Self::S => 1e9,
            Self::Ms => 1e6,
            Self::Us => 1e3,
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [(&str, u128); 5] =
            [("h", 3_600_000_000_000), ("m", 60_000_000_000), ("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1_000)];
        let nanos = self.0.as_nanos();
        match UNITS.iter().find(|(_, size)| nanos.is_multiple_of(*size)) {
            _ if nanos == 0 => f.write_str("0s"),
            Some((unit, size)) => write!(f, "{}{unit}", nanos / size),
            None => write!(f, "{nanos}ns"),
        }
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.parse::<kube::core::Duration>() {
            Ok(span) if !span.is_negative() => Ok(Self(span.into())),
            _ => Err(D::Error::custom(format!("{text:?} is not a duration such as 250ms"))),
        }
    }
}

impl JsonSchema for Span {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    // Whatever the pattern admits also parses, so a stored resource can always be read.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 32,
            "pattern": PATTERN,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn prints_in_the_largest_whole_unit() {
        for (written, printed) in [("1m30s", "90s"), ("0.5s", "500ms"), ("120s", "2m"), ("0ms", "0s")] {
            let span: Span = serde_json::from_value(json!(written)).unwrap();
            assert_eq!(span.to_string(), printed);
        }
    }

    proptest! {
        #[test]
        fn the_schema_admits_whatever_is_printed(count in 0..10u64.pow(18), coarseness in 0..18u32) {
            let span = Span(Duration::from_nanos(count / 10u64.pow(coarseness) * 10u64.pow(coarseness)));
            prop_assert!(regex::Regex::new(PATTERN).unwrap().is_match(&span.to_string()), "{span}");
        }

        #[test]
        fn whatever_the_schema_admits_parses(text in r"([0-9]{1,9}(\.[0-9]{1,3})?(ns|us|ms|s|m|h)){1,3}|[0-9]{10,18}ns") {
            prop_assert!(serde_json::from_value::<Span>(json!(text)).is_ok());
        }
    }
}
