//! Rows from a delimited table, as spreadsheets save them.

use std::{collections::HashSet, io::BufRead, rc::Rc};

use anyhow::{Context, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::{
    checked_lines::CheckedLines,
    header::{SecondHeader, check_line_above},
    lines::Lines,
    marks::DecimalMarks,
    row::{Fields, Row, letters, same_name},
};
use crate::base::text::clip;

/// How far down the header may be, under a title and notes.
const MAX_HEADER_LINE: usize = 20;
/// More than a spreadsheet has.
const MAX_COLUMNS: usize = 20_000;
const DELIMITERS: [u8; 4] = *b",;\t|";

pub fn read(
    source: impl BufRead,
    key_columns: &[&str],
    mut on_row: impl FnMut(Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut lines = Lines::new(source);
    let table = Table::find(&mut lines, key_columns).with_context(|| format!("line {}", lines.number))?;
    let table =
        table.with_context(|| format!("it is neither JSON nor a table with a column {}", key_columns.join(" or ")))?;
    let mut records =
        parser(table.delimiter).from_reader(CheckedLines::new(lines, table.delimiter)).into_byte_records();
    let mut second_header = SecondHeader::default();
    while let Some(cells) = records.next() {
        let line = records.reader().get_ref().row_line;
        let cells = cells.map_err(anyhow::Error::from);
        let Some(row) = cells.and_then(|cells| table.row(line, cells)).with_context(|| format!("line {line}"))? else {
            continue;
        };
        if let Fields::Cells { cells, .. } = &row.fields {
            second_header.check(line, cells, &table.columns, key_columns)?;
        }
        on_row(row).with_context(|| format!("line {line}"))?;
    }
    table.marks.settle(table.delimiter == b';')
}

/// [`Table`] finds the header and checks the width of rows, since spreadsheets add titles and empty cells.
fn parser(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

struct Table {
    delimiter: u8,
    columns: Rc<[String]>,
    marks: Rc<DecimalMarks>,
}

impl Table {
    fn find(lines: &mut Lines<impl BufRead>, key_columns: &[&str]) -> anyhow::Result<Option<Self>> {
        let mut above = Vec::new();
        while lines.number < MAX_HEADER_LINE
            && let Some(line) = lines.next()?
        {
            let has_key =
                |table: &Self| table.columns.iter().any(|name| key_columns.iter().any(|key| same_name(name, key)));
            let Some(table) = DELIMITERS.into_iter().map(|delimiter| Self::new(&line, delimiter)).find(has_key) else {
                above = line.to_vec();
                continue;
            };
            ensure!(table.columns.len() <= MAX_COLUMNS, "it has over {MAX_COLUMNS} columns");
            check_line_above(&Self::new(&above, table.delimiter).columns, &table.columns, key_columns)?;
            let mut seen = HashSet::new();
            if let Some(name) =
                table.columns.iter().find(|it| !it.is_empty() && !seen.insert(Vec::from_iter(letters(it))))
            {
                bail!("the column {} is there twice", clip(name, 100));
            }
            return Ok(Some(table));
        }
        Ok(None)
    }

    fn new(header: &[u8], delimiter: u8) -> Self {
        let names = parser(delimiter).from_reader(header).into_byte_records().flatten().next().unwrap_or_default();
        // A column that is not used may have a name in any encoding.
        let columns =
            names.iter().take(MAX_COLUMNS + 1).map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
        Self { delimiter, columns, marks: Rc::default() }
    }

    /// `None` for a row of empty cells.
    fn row(&self, line: usize, cells: ByteRecord) -> anyhow::Result<Option<Row>> {
        let filled = cells.iter().enumerate().filter(|(_, cell)| !cell.trim_ascii().is_empty());
        let Some(last_filled) = filled.map(|(index, _)| index).max() else { return Ok(None) };
        let named = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        ensure!(
            cells.len() >= named && last_filled < named,
            "it has {} cells, and the header has {named}",
            cells.len()
        );
        let fields = Fields::Cells { columns: Rc::clone(&self.columns), cells };
        Ok(Some(Row::new("line", line, fields, &self.marks)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &[u8]) -> Result<Vec<(usize, String)>, String> {
        let mut rows = Vec::new();
        let collect = |row: Row| {
            rows.push((row.line, row.text("t")?.unwrap_or_default().to_owned()));
            Ok(())
        };
        read(std::io::BufReader::new(file), &["t"], collect).map_err(|error| format!("{error:#}"))?;
        Ok(rows)
    }

    #[test]
    fn a_row_has_the_line_that_it_starts_on_whatever_ends_the_lines() {
        // Longer than the parser's buffer.
        let long = "x".repeat(20_000);
        for ending in ["\n", "\r\n", "\r"] {
            let file = format!("Title\nt,n\n\n\"a\n\n{long}\",1\n,\n\n\u{feff}\"b,c\",2\nd,3").replace('\n', ending);
            let rows = vec![(4, format!("a\n\n{long}")), (9, "b,c".into()), (10, "d".into())];
            assert_eq!(texts(file.as_bytes()), Ok(rows), "{ending:?}");
        }
    }

    #[test]
    fn a_row_past_the_size_limit_is_refused_at_its_first_line() {
        let mebibyte = "x".repeat(1 << 20);
        for (row, error) in [
            (mebibyte.repeat(17), "line 3: it is over 16 MiB"),
            (format!("\"{}\"", format!("{mebibyte}\n").repeat(17)), "line 3: a quote is never closed"),
        ] {
            assert_eq!(texts(format!("t\na\n{row}\n").as_bytes()).err().as_deref(), Some(error));
        }
    }
}
