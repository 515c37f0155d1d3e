//! The API server's checks, without an API server: the CRD's schema, the admission policy, and the CEL rules.

use kube::{CustomResourceExt, Resource, core::cel};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{BASE_URL, OBJECT_NAME, REQUEST_PATH, crd, span, unknown_pod_fields};

/// Why a manifest was refused: one line for each problem, starting with its field.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Invalid(Vec<String>);

/// Reads a manifest as the API server would, with strict field validation. Its `status` is ignored.
pub fn parse<K>(manifest: &Value) -> Result<K, Invalid>
where
    K: CustomResourceExt + Resource<DynamicType = ()> + DeserializeOwned,
{
    let definition = crd::definition::<K>();
    let schema = definition.pointer(crd::SCHEMA).unwrap_or(&Value::Null);
    let mut manifest = normalized(manifest);
    let mut problems = Problems::default();

    let mut body = manifest.as_object().cloned().unwrap_or_default();
    for (field, expected) in [("apiVersion", K::api_version(&())), ("kind", K::kind(&()))] {
        if body.remove(field).as_ref().and_then(Value::as_str) != Some(&expected) {
            problems.add(field, format!("must be {expected}"));
        }
    }
    body.retain(|field, _| field != "metadata" && field != "status");
    problems.check_object(schema, &body, "");
    problems.0.extend(unknown_pod_fields(&manifest["spec"]["pod"]));
    problems.none()?;

    if let Some(fields) = manifest.as_object_mut() {
        fields.remove("status");
    }
    cel::Validator::new()
        .validate(schema, &manifest, None)
        .map_err(|errors| Invalid(errors.iter().map(ToString::to_string).collect()))?;
    // The schema has vouched for everything but the metadata.
    serde_json::from_value(manifest).map_err(|error| Invalid(vec![format!("metadata: {error}")]))
}

/// Only a resource that is to be stored needs a name, so [`parse`] does not ask for one.
pub(crate) fn check_name(manifest: &Value) -> Result<(), Invalid> {
    let mut problems = Problems::default();
    let schema = json!({"type": "string", "maxLength": 253, "pattern": OBJECT_NAME});
    match &manifest["metadata"]["name"] {
        Value::Null if manifest["metadata"]["generateName"].is_string() => {}
        Value::Null => problems.add("metadata.name", "is required".into()),
        name => problems.check(&schema, name, "metadata.name"),
    }
    problems.none()
}

/// The API server reads `field: null` as no field, and `2.0` as the integer 2.
pub(crate) fn normalized(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            present.map(|(name, value)| (name.clone(), normalized(value))).collect()
        }
        Value::Array(items) => items.iter().map(normalized).collect(),
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float == (float as i64) as f64 => Value::from(float as i64),
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

#[derive(Default)]
struct Problems(Vec<String>);

impl Problems {
    fn add(&mut self, path: &str, problem: String) {
        self.0.push(format!("{}: {problem}", path.trim_start_matches('.')));
    }

    fn none(self) -> Result<(), Invalid> {
        if self.0.is_empty() { Ok(()) } else { Err(Invalid(self.0)) }
    }

    fn check(&mut self, schema: &Value, value: &Value, path: &str) {
        match (schema["type"].as_str().unwrap_or_default(), value) {
            ("object", Value::Object(_)) if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
            ("object", Value::Object(fields)) => {
                self.check_range(schema, ["minProperties", "maxProperties"], fields.len() as f64, path, "its size ");
                self.check_object(schema, fields, path);
            }
            ("array", Value::Array(items)) => {
                self.check_range(schema, ["minItems", "maxItems"], items.len() as f64, path, "its length ");
                for (index, item) in items.iter().enumerate() {
                    self.check(&schema["items"], item, &format!("{path}[{index}]"));
                }
            }
            ("string", Value::String(text)) => self.check_string(schema, text, path),
            ("integer", Value::Number(number)) if number.is_f64() => {
                self.add(path, format!("must be a whole number, not {number}"));
            }
            ("integer" | "number", Value::Number(number)) => {
                self.check_range(schema, ["minimum", "maximum"], number.as_f64().unwrap_or_default(), path, "");
            }
            ("boolean", Value::Bool(_)) => {}
            // Text is not repeated, since a key may have been put where the reference to its Secret belongs.
            (expected @ ("object" | "array"), Value::String(_)) => {
                self.add(path, format!("must be of type {expected}, not text"))
            }
            (expected, Value::Object(_) | Value::Array(_)) => self.add(path, format!("must be of type {expected}")),
            (expected, _) => self.add(path, format!("must be of type {expected}, not {value}")),
        }
    }

    fn check_object(&mut self, schema: &Value, fields: &Map<String, Value>, path: &str) {
        for (name, value) in fields {
            let path = format!("{path}.{name}");
            match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                Some(schema) => self.check(schema, value, &path),
                None => {
                    let known = schema["properties"].as_object().into_iter().flat_map(Map::keys);
                    self.add(&path, format!("unknown field; {}", hint(name, known.map(String::as_str).collect())));
                }
            }
        }
        for name in strings(&schema["required"]).filter(|name| !fields.contains_key(*name)) {
            self.add(&format!("{path}.{name}"), "is required".into());
        }
    }

    fn check_string(&mut self, schema: &Value, text: &str, path: &str) {
        self.check_range(schema, ["minLength", "maxLength"], text.chars().count() as f64, path, "its length ");
        if schema["enum"].is_array() && !strings(&schema["enum"]).any(|choice| choice == text) {
            self.add(path, format!("must be one of {}, not {text:?}", list(strings(&schema["enum"]))));
        }
        // The text is not repeated, since a URL can be refused for holding a password.
        if let Some(pattern) = schema["pattern"].as_str()
            && !Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
        {
            let problem = match pattern {
                BASE_URL if text.contains('?') => {
                    "must have no query; that of requests goes in spec.target.path".into()
                }
                BASE_URL => "must be like http://host:8000, with no credentials".into(),
                REQUEST_PATH => "must start with /, and be percent-encoded ASCII with no space or #".into(),
                span::PATTERN => "must be a duration such as 250ms or 1m30s".into(),
                _ => format!("must match {pattern}"),
            };
            self.add(path, problem);
        }
    }

    fn check_range(&mut self, schema: &Value, [least, most]: [&str; 2], found: f64, path: &str, subject: &str) {
        if let Some(least) = schema[least].as_f64().filter(|least| found < *least) {
            self.add(path, format!("{subject}must be at least {least}, not {found}"));
        }
        if let Some(most) = schema[most].as_f64().filter(|most| found > *most) {
            self.add(path, format!("{subject}must be at most {most}, not {found}"));
        }
    }
}

pub(super) fn hint(written: &str, known: Vec<&str>) -> String {
    let plain =
        |name: &str| name.chars().filter(char::is_ascii_alphanumeric).take(64).collect::<String>().to_lowercase();
    let likeness = known.iter().map(|name| (strsim::jaro_winkler(&plain(written), &plain(name)), name));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(likeness, _)| *likeness > 0.8) {
        Some((_, nearest)) => format!("did you mean {nearest}?"),
        None => format!("known here: {}", known.join(", ")),
    }
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
