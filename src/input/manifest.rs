//! Kubernetes manifests, in YAML or JSON.

use std::{io::Read, path::Path};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{outline::Outline, source};

/// Twice what an API server accepts.
const MAX_BYTES: u64 = 6 << 20;

pub struct Manifest {
    pub object: Value,
    outline: Outline,
}

impl Manifest {
    /// Adds its line to each of `problems` that starts with a field.
    pub fn point_at(&self, problems: &str) -> String {
        let point = |problem: &str| match self.outline.line_of(problem.split([':', ' ']).next().unwrap_or_default()) {
            Some(line) => format!("line {line}: {problem}"),
            None => problem.into(),
        };
        problems.lines().map(point).collect::<Vec<_>>().join("\n")
    }
}

/// Every object in a file, including those of a `List`.
pub fn read_manifests(path: &Path) -> anyhow::Result<Vec<Manifest>> {
    let file = source::open(path)?;
    let read = || -> anyhow::Result<(Vec<Value>, Vec<Outline>)> {
        let mut text = String::new();
        source::text(file)?.take(MAX_BYTES + 1).read_to_string(&mut text)?;
        ensure!(text.len() as u64 <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        Ok((serde_saphyr::from_multiple(&text)?, serde_saphyr::from_multiple(&text).unwrap_or_default()))
    };
    let (documents, outlines) = read().with_context(|| format!("cannot read {}", path.display()))?;
    let mut outlines = outlines.into_iter();
    let objects = documents.into_iter().flat_map(|object| {
        let mut outline = outlines.next().unwrap_or_default();
        match (&object["kind"], &object["items"]) {
            (kind, Value::Array(items)) if kind == "List" => {
                let mut listed = outline.take("items");
                let item = |(index, item): (usize, &Value)| Manifest {
                    object: item.clone(),
                    outline: listed.take(&index.to_string()),
                };
                items.iter().enumerate().map(item).collect()
            }
            _ => vec![Manifest { object, outline }],
        }
    });
    Ok(objects.filter(|manifest| !manifest.object.is_null()).collect())
}
