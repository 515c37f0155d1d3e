//! Lines of a bounded length, whether they end in LF, CRLF or CR.

use std::io::{self, BufRead};

use super::row::MAX_ROW_BYTES;

pub struct Lines<R> {
    source: R,
    /// Of the line that was last asked for, from 1.
    pub number: usize,
    after_carriage_return: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, number: 0, after_carriage_return: false }
    }

    /// The next line, without its ending.
    pub fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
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
