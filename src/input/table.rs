//! Rows from a delimited table, as spreadsheets save them.

use std::{
    io::{self, BufRead},
    rc::Rc,
};

use anyhow::{Context, bail, ensure};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::{
    marks::Marks,
    row::{MAX_ROW_BYTES, Row, same_name},
};

/// How far down the header may be, under a title and notes.
const MAX_HEADER_LINE: usize = 20;
const DELIMITERS: [u8; 4] = *b",;\t|";

pub fn read(
    source: impl BufRead,
    key_columns: &[&str],
    mut on_row: impl FnMut(Row) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut lines = Lines { source, number: 0, after_carriage_return: false };
    let table = Table::find(&mut lines, key_columns).with_context(|| format!("line {}", lines.number))?;
    let mut table =
        table.with_context(|| format!("it is neither JSON nor a table with a column {}", key_columns.join(" or ")))?;
    loop {
        let number = lines.number + 1;
        let mut step = || -> anyhow::Result<bool> {
            let Some(line) = lines.next()? else { return Ok(false) };
            table.row(line, &mut lines)?.map_or(Ok(()), &mut on_row)?;
            Ok(true)
        };
        if !step().with_context(|| format!("line {number}"))? {
            return table.marks.settle(table.delimiter == b';');
        }
    }
}

struct Table {
    delimiter: u8,
    parser: Reader,
    columns: Vec<String>,
    marks: Rc<Marks>,
}

impl Table {
    fn find(lines: &mut Lines<impl BufRead>, key_columns: &[&str]) -> anyhow::Result<Option<Self>> {
        while lines.number < MAX_HEADER_LINE
            && let Some(line) = lines.next()?
        {
            let has_key =
                |table: &Self| table.columns.iter().any(|name| key_columns.iter().any(|key| same_name(name, key)));
            let Some(table) = DELIMITERS.into_iter().map(|delimiter| Self::new(&line, delimiter)).find(has_key) else {
                continue;
            };
            for (index, name) in table.columns.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
                if table.columns[..index].iter().any(|earlier| same_name(earlier, name)) {
                    bail!("the column {name} is there twice");
                }
            }
            return Ok(Some(table));
        }
        Ok(None)
    }

    fn new(header: &[u8], delimiter: u8) -> Self {
        let mut table = Self {
            delimiter,
            parser: ReaderBuilder::new().delimiter(delimiter).build(),
            columns: Vec::new(),
            marks: Rc::default(),
        };
        table.columns =
            table.cells(header).iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
        table
    }

    /// `None` for a row of empty cells.
    fn row(&mut self, mut record: Vec<u8>, lines: &mut Lines<impl BufRead>) -> anyhow::Result<Option<Row>> {
        let mut row =
            Row { line: lines.number, fields: Default::default(), marks: Rc::clone(&self.marks), garbled: Vec::new() };
        let mut in_quotes = self.ends_in_quotes(&record, false)?;
        while in_quotes {
            let more = lines.next()?.filter(|_| record.len() <= MAX_ROW_BYTES).context("a quote is never closed")?;
            in_quotes = self.ends_in_quotes(&more, true)?;
            record.push(b'\n');
            record.extend(more);
        }
        let cells = self.cells(&record);
        let Some(last_filled) = cells.iter().rposition(|cell| !cell.trim_ascii().is_empty()) else { return Ok(None) };
        let named = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        ensure!(
            cells.len() >= named && last_filled < named,
            "it has {} cells, and the header has {named}",
            cells.len()
        );
        for (name, cell) in self.columns.iter().zip(cells) {
            let text = String::from_utf8(cell).unwrap_or_else(|error| {
                row.garbled.push(name.clone());
                String::from_utf8_lossy(error.as_bytes()).into_owned()
            });
            row.fields.insert(name.clone(), text.into());
        }
        Ok(Some(row))
    }

    /// A quote opens a cell only at its start; elsewhere, as in `5" disk`, it is text.
    fn ends_in_quotes(&self, line: &[u8], mut in_quotes: bool) -> anyhow::Result<bool> {
        let (mut may_open, mut has_closed) = (true, false);
        for byte in line {
            let toggles = *byte == b'"' && (in_quotes || may_open);
            let ends_cell = *byte == self.delimiter;
            // A stray quote would otherwise take in every row up to the next one.
            ensure!(
                !has_closed || toggles || ends_cell || *byte == b' ',
                "a quoted cell goes on after its closing quote"
            );
            in_quotes ^= toggles;
            has_closed = !in_quotes && (toggles || (has_closed && !ends_cell));
            may_open = toggles || ends_cell;
        }
        Ok(in_quotes)
    }

    fn cells(&mut self, record: &[u8]) -> Vec<Vec<u8>> {
        self.parser.reset();
        let (mut rest, mut cell, mut cells) = (record, vec![0; record.len() + 1], Vec::new());
        let mut length = 0;
        loop {
            let (result, read, written) = self.parser.read_field(rest, &mut cell[length..]);
            (rest, length) = (&rest[read..], length + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::Field { .. } => cells.push(cell[..std::mem::take(&mut length)].to_vec()),
                _ => return cells,
            }
        }
    }
}

struct Lines<R> {
    source: R,
    number: usize,
    after_carriage_return: bool,
}

impl<R: BufRead> Lines<R> {
    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        if std::mem::take(&mut self.after_carriage_return) && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        self.number += 1;
        let mut line = Vec::new();
        while line.len() <= MAX_ROW_BYTES {
            let buffer = self.source.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let taken = end.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..taken]);
            self.after_carriage_return = buffer.get(taken) == Some(&b'\r');
            self.source.consume(taken + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
        Err(io::Error::other(format!("it is over {} MiB", MAX_ROW_BYTES >> 20)))
    }
}
