//! A table's header is the first line that names a key column. But a title or a row may have such a word too.

use anyhow::{bail, ensure};
use csv::ByteRecord;

use super::row::same_name;
use crate::base::text::clip;

/// A title or a note has fewer cells than the table. A full line just above is a part of it.
pub fn check_line_above(above: &[String], header: &[String], key_columns: &[&str]) -> anyhow::Result<()> {
    let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
    // Spreadsheets write a note as a label and its value.
    let is_note = above.first().is_some_and(|label| label.starts_with('#') || label.ends_with(':'));
    ensure!(
        filled(header) < 2 || filled(above) < filled(header) || is_note,
        "it has a column {}, but so may a row, and the line above has the columns {}; \
         rename a column, or put an empty line above the header",
        key_columns.iter().find(|key| header.iter().any(|name| same_name(name, key))).unwrap_or(&""),
        listed(above),
    );
    Ok(())
}

/// Finds a first row that is the real header, under a title that was taken for one.
#[derive(Default)]
pub struct SecondHeader {
    rows_seen: u8,
    /// The first row and its line, if all its cells could be names.
    names: Option<(usize, Vec<String>)>,
}

impl SecondHeader {
    pub fn check(
        &mut self,
        line: usize,
        row: &ByteRecord,
        header: &[String],
        key_columns: &[&str],
    ) -> anyhow::Result<()> {
        if self.rows_seen == 2 {
            return Ok(());
        }
        let cells = row.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
        let cells: Vec<_> = cells.filter(|cell| !cell.is_empty()).collect();
        self.rows_seen += 1;
        let is_name = |cell: &String| {
            cell.starts_with(char::is_alphabetic) && cell.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
        };
        let is_known = |cell: &String| key_columns.iter().chain(&["id", "query"]).any(|name| same_name(cell, name));
        let is_header = if self.rows_seen == 1 && cells.len() > 1 && cells.iter().all(is_name) {
            self.names.insert((line, cells)).1.iter().any(is_known)
        } else {
            cells.iter().any(|cell| cell.parse::<f64>().is_ok_and(f64::is_finite))
        };
        if let Some((line, names)) = self.names.as_ref().filter(|_| is_header) {
            bail!(
                "line {line}: it looks like a header, with the columns {}, but so does the line above, with {}; \
                 take out the one that is not",
                listed(names),
                listed(header)
            );
        }
        Ok(())
    }
}

fn listed(names: &[String]) -> String {
    clip(&names.join(", "), 200)
}
