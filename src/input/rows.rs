//! Rows of named fields, from JSON, Parquet or a delimited table. They are streamed, and none is passed over.

use std::io::Read;

use super::{objects, parquet, row::Row, source::text, table};

/// Enough of a file to tell its format by.
const OPENING_BYTES: u64 = 4096;

/// Calls `on_row` for each row. A table's header is the first line that names one of `key_columns`. Errors name their line.
pub fn read_rows(
    source: impl Read,
    key_columns: &[&str],
    mut on_row: impl FnMut(Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut source, mut opening) = (text(source)?, Vec::new());
    source.by_ref().take(OPENING_BYTES).read_to_end(&mut opening)?;
    let mut symbols = opening.iter().filter(|byte| !byte.is_ascii_whitespace());
    // A table's title may start with a bracket too.
    let is_json =
        matches!((symbols.next(), symbols.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']' | b'"' | b'[')));
    if opening.starts_with(parquet::OPENING) {
        return parquet::read(opening.chain(source), on_row);
    }
    let source = opening.chain(source);
    if is_json {
        return objects::read(source, on_row);
    }
    // Text may start as any format does, so that is asked only of a file that gave no row.
    let mut has_rows = false;
    let read = table::read(source, key_columns, |row| {
        has_rows = true;
        on_row(row)
    });
    read.map_err(|error| other_format(&opening).filter(|_| !has_rows).map_or(error, anyhow::Error::msg))
}

fn other_format(opening: &[u8]) -> Option<String> {
    if opening.starts_with(b"version https://git-lfs") {
        return Some("it is a Git LFS pointer, and not the file itself; fetch that with git lfs pull".into());
    }
    let format = infer::get(opening)?;
    let remedy = match format.extension() {
        "zip" => "unpack it, or if it is a spreadsheet such as xlsx, save it as CSV",
        "bz2" | "xz" | "zst" | "lz4" | "7z" | "rar" | "tar" => "unpack it, or compress it with gzip",
        _ => "save its rows as CSV, JSON lines or Parquet",
    };
    Some(format!("it is {} ({}), which cannot be read; {remedy}", format.extension(), format.mime_type()))
}
