//! Kubernetes manifests, in YAML or JSON.

use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;

use super::{field_lines::FieldLines, source};

/// Twice what an API server accepts.
const MAX_MEBIBYTES: u64 = 6;
const MAX_DOCUMENTS: usize = 20_000;
/// Keys, values, lists and maps.
const MAX_NODES: usize = 500_000;
const MAX_DEPTH: usize = 64;

pub struct Manifest {
    pub object: Value,
    field_lines: FieldLines,
}

impl Manifest {
    /// Adds its line to each of `problems` that starts with a field.
    pub fn point_at(&self, problems: &str) -> String {
        let point = |problem: &str| match self.field_lines.line_of(problem.split([':', ' ']).next().unwrap_or_default())
        {
            Some(line) => format!("line {line}: {problem}"),
            None => problem.into(),
        };
        problems.lines().map(point).collect::<Vec<_>>().join("\n")
    }
}

/// Every object in a file, including those of a `List`.
pub fn read_manifests(path: &Path) -> anyhow::Result<Vec<Manifest>> {
    let file = source::open(path)?;
    let read = || -> anyhow::Result<(Vec<Value>, Vec<FieldLines>)> {
        let text = escaped_for_yaml(String::from_utf8(source::whole_text(file, MAX_MEBIBYTES)?)?);
        Ok((
            serde_saphyr::from_multiple_with_options(&text, options()).map_err(with_limit_named)?,
            serde_saphyr::from_multiple_with_options(&text, options()).unwrap_or_default(),
        ))
    };
    let (documents, all_field_lines) = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut all_field_lines = all_field_lines.into_iter();
    let objects = documents.into_iter().flat_map(|object| {
        let mut field_lines = all_field_lines.next().unwrap_or_default();
        match (&object["kind"], &object["items"]) {
            (kind, Value::Array(items)) if kind == "List" => {
                let mut listed = field_lines.take("items");
                let item = |(index, item): (usize, &Value)| Manifest {
                    object: item.clone(),
                    field_lines: listed.take(&index.to_string()),
                };
                items.iter().enumerate().map(item).collect()
            }
            _ => vec![Manifest { object, field_lines }],
        }
    });
    Ok(objects.filter(|manifest| !manifest.object.is_null()).collect())
}

fn options() -> serde_saphyr::Options {
    let budget = serde_saphyr::budget! {
        max_documents: MAX_DOCUMENTS, max_nodes: MAX_NODES, max_events: 3 * MAX_NODES, max_depth: MAX_DEPTH
    };
    // The lines around a slip may hold a key, so an error only says where it is.
    serde_saphyr::options! { with_snippet: false, budget: budget }
}

fn with_limit_named(error: serde_saphyr::Error) -> anyhow::Error {
    let serde_saphyr::Error::Budget { breach, .. } = &error else { return error.into() };
    match breach {
        BudgetBreach::Documents { .. } => anyhow!("it has over {MAX_DOCUMENTS} documents"),
        BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. } => anyhow!("it has over {MAX_NODES} keys and values"),
        BudgetBreach::Depth { .. } => anyhow!("it is nested over {MAX_DEPTH} deep"),
        _ => error.into(),
    }
}

/// A string of JSON may hold characters that YAML takes only as escapes.
fn escaped_for_yaml(text: String) -> String {
    let is_foreign =
        |it: char| matches!(it, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_foreign) || serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err() {
        return text;
    }
    text.chars().fold(String::new(), |all, it| {
        all + &if is_foreign(it) { format!("\\u{:04x}", u32::from(it)) } else { it.into() }
    })
}
