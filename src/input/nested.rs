//! Small files of JSON rows with objects in them.

use std::io::Read;

use anyhow::ensure;
use serde_json::Value;

use super::{objects, python_json::mended, source::text};

const MAX_MEBIBYTES: u64 = 16;

/// Numbers that JSON lacks reach `parse` as text, so that it can name their field. Errors name their line.
pub fn read_nested<T>(source: impl Read, parse: impl Fn(&Value) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    let (mut json, mut rows) = (Vec::new(), Vec::new());
    text(source)?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= MAX_MEBIBYTES << 20, "it has over {MAX_MEBIBYTES} MiB");
    objects::each(&mended(&json, "\"NaN\"")[..], |_, object| {
        rows.push(parse(&object.into())?);
        Ok(())
    })?;
    Ok(rows)
}
