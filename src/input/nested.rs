//! Small files of JSON rows with objects in them.

use std::{io::Read, sync::LazyLock};

use anyhow::ensure;
use regex::bytes::{Captures, Regex};
use serde_json::Value;

use super::{objects, source::text};

const MAX_MEBIBYTES: u64 = 16;

/// Strings, and what Python writes or reads for a number that is not finite.
static NON_FINITE_NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)"(?:[^"\\]|\\.)*"|(NaN|-?Infinity|-?[\d.]+[eE]\+?\d{3,})"#).expect("the pattern is valid")
});

/// Numbers that JSON lacks reach `parse` as text, so that it can name their field. Errors name their line.
pub fn read_nested<T>(source: impl Read, parse: impl Fn(&Value) -> anyhow::Result<T>) -> anyhow::Result<Vec<T>> {
    let (mut json, mut rows) = (Vec::new(), Vec::new());
    text(source)?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= MAX_MEBIBYTES << 20, "it has over {MAX_MEBIBYTES} MiB");
    let quote =
        |found: &Captures| found.get(1).map_or(found[0].to_vec(), |number| [b"\"", number.as_bytes(), b"\""].concat());
    objects::each(&*NON_FINITE_NUMBERS.replace_all(&json, quote), |_, object| {
        rows.push(parse(&object.into())?);
        Ok(())
    })?;
    Ok(rows)
}
