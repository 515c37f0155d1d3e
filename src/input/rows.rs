//! Rows of named fields, from JSON, Parquet or a delimited table. They are streamed, and none is passed over.

use std::io::Read;

use super::{objects, parquet, row::Row, source::text, table};

/// Enough of a file to tell its format by.
const OPENING_BYTES: u64 = 4096;

/// Calls `on_row` for each row. A table's header is the first line that names one of `key_columns`. Errors name their line.
pub fn read_rows(
    source: impl Read,
    key_columns: &[&str],
    on_row: impl FnMut(Row) -> anyhow::Result<()>,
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
    if is_json { objects::read(source, on_row) } else { table::read(source, key_columns, on_row) }
}
