//! Kubernetes manifests, in YAML or JSON.

use std::{io::Read, path::Path};

use anyhow::{Context, ensure};
use serde_json::Value;

/// Twice what an API server accepts.
const MAX_BYTES: u64 = 6 << 20;

/// Every object in a file, including those of a `List`.
pub fn read_manifests(path: &Path) -> anyhow::Result<Vec<Value>> {
    let source = super::open(path)?;
    let read = || -> anyhow::Result<Vec<Value>> {
        let mut text = String::new();
        super::text(source)?.take(MAX_BYTES + 1).read_to_string(&mut text)?;
        ensure!(text.len() as u64 <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        Ok(serde_saphyr::from_multiple(&text)?)
    };
    let documents = read().with_context(|| format!("cannot read {}", path.display()))?;
    let objects = documents.into_iter().flat_map(|document| match (&document["kind"], &document["items"]) {
        (kind, Value::Array(items)) if kind == "List" => items.clone(),
        _ => vec![document],
    });
    Ok(objects.filter(|object| !object.is_null()).collect())
}
