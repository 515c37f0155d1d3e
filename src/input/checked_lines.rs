//! The body of a table, made safe for `csv`. By itself that crate accepts an unclosed quote, has no size limit, counts
//! only LF as a line, and keeps CRLF in a cell.

use std::io::{self, BufRead, Cursor, Read};

use super::{lines::Lines, row::MAX_ROW_BYTES};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Gives out at most one line for each read, so a parser is never ahead of the row that it returns.
pub struct CheckedLines<R> {
    lines: Lines<R>,
    delimiter: u8,
    unread: Cursor<Vec<u8>>,
    in_quotes: bool,
    /// The line on which the latest row starts.
    pub row_line: usize,
    row_bytes: usize,
}

impl<R: BufRead> CheckedLines<R> {
    pub fn new(lines: Lines<R>, delimiter: u8) -> Self {
        Self { lines, delimiter, unread: Cursor::default(), in_quotes: false, row_line: 0, row_bytes: 0 }
    }

    /// With an LF at its end. Empty at the end of the file.
    fn next_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = if self.in_quotes {
            let more = self.lines.next()?.filter(|_| self.row_bytes <= MAX_ROW_BYTES);
            more.ok_or_else(|| io::Error::other("a quote is never closed"))?
        } else {
            (self.row_line, self.row_bytes) = (self.lines.number + 1, 0);
            let Some(line) = self.lines.next()? else { return Ok(Vec::new()) };
            without_byte_order_marks(line)
        };
        self.in_quotes = ends_in_quotes(&line, self.delimiter, self.in_quotes)?;
        line.push(b'\n');
        self.row_bytes += line.len();
        Ok(line)
    }
}

impl<R: BufRead> Read for CheckedLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.fill_buf()?.is_empty() {
            self.unread = Cursor::new(self.next_line()?);
        }
        self.unread.read(buffer)
    }
}

/// Joining files leaves the mark of each at the start of a row.
fn without_byte_order_marks(mut line: Vec<u8>) -> Vec<u8> {
    let marks = line.chunks(BYTE_ORDER_MARK.len()).take_while(|bytes| *bytes == BYTE_ORDER_MARK).count();
    line.drain(..marks * BYTE_ORDER_MARK.len());
    line
}

/// A quote opens a cell only at its start; elsewhere, as in `5" disk`, it is text.
fn ends_in_quotes(line: &[u8], delimiter: u8, mut in_quotes: bool) -> io::Result<bool> {
    let (mut may_open, mut has_closed) = (true, false);
    for byte in line {
        let toggles = *byte == b'"' && (in_quotes || may_open);
        let ends_cell = *byte == delimiter;
        // A stray quote would otherwise take in every row up to the next one.
        if has_closed && !(toggles || ends_cell || *byte == b' ') {
            return Err(io::Error::other("a quoted cell goes on after its closing quote"));
        }
        in_quotes ^= toggles;
        has_closed = !in_quotes && (toggles || (has_closed && !ends_cell));
        may_open = toggles || ends_cell;
    }
    Ok(in_quotes)
}
