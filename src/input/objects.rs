//! Rows from JSON: objects one after another, as in JSON lines, or in one array. One is held at a time.

use std::{io::BufRead, rc::Rc};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::{
    marks::DecimalMarks,
    python_json::mended,
    row::{Fields, MAX_ROW_BYTES, Row},
};
use crate::base::json::{ObjectScanner, check_size};

pub fn read(source: impl BufRead, mut on_row: impl FnMut(Row) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let marks = Rc::<DecimalMarks>::default();
    each(source, |line, object| on_row(Row::new("line", line, Fields::Json(object), &marks)))?;
    marks.settle(false)
}

/// Calls `on_object` with each object and the line that it starts on.
pub fn each(
    source: impl BufRead,
    mut on_object: impl FnMut(usize, Map<String, Value>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut objects = Objects { source, line: 1, after_carriage_return: false, in_array: false };
    while objects.reach_next().with_context(|| format!("line {}", objects.line))? {
        let line = objects.line;
        objects.object().and_then(|object| on_object(line, object)).with_context(|| format!("line {line}"))?;
    }
    Ok(())
}

struct Objects<R> {
    source: R,
    line: usize,
    after_carriage_return: bool,
    in_array: bool,
}

impl<R: BufRead> Objects<R> {
    /// Whether there is another object.
    fn reach_next(&mut self) -> anyhow::Result<bool> {
        loop {
            match self.source.fill_buf()?.first() {
                None if self.in_array => bail!("the array is never closed, so the file seems cut short"),
                None => return Ok(false),
                Some(b'{') => return Ok(true),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(byte) if *byte == b',' || byte.is_ascii_whitespace() => {}
                Some(_) => bail!("each row must be a JSON object"),
            }
            self.consume(1)?;
        }
    }

    fn object(&mut self) -> anyhow::Result<Map<String, Value>> {
        let (mut scanner, mut object) = (ObjectScanner::default(), Vec::new());
        loop {
            let buffer = self.source.fill_buf()?;
            ensure!(!buffer.is_empty(), "the object is never closed");
            let end = scanner.end_within(buffer);
            let taken = end.unwrap_or(buffer.len());
            object.extend_from_slice(&buffer[..taken]);
            ensure!(
                object.len() <= MAX_ROW_BYTES,
                "the object is never closed, or is over {} MiB",
                MAX_ROW_BYTES >> 20
            );
            self.consume(taken)?;
            if end.is_some() {
                check_size(&object)?;
                // To a data frame, NaN is a value that is missing.
                let parsed =
                    serde_json::from_slice(&object).or_else(|_| serde_json::from_slice(&mended(&object, "null")));
                return parsed.map_err(|error| anyhow!("{error} of the object"));
            }
        }
    }

    fn consume(&mut self, count: usize) -> std::io::Result<()> {
        let bytes = &self.source.fill_buf()?[..count];
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let follows_return = at.checked_sub(1).map_or(self.after_carriage_return, |before| bytes[before] == b'\r');
            self.line += usize::from(bytes[at] == b'\r' || !follows_return);
        }
        self.after_carriage_return = bytes.ends_with(b"\r");
        self.source.consume(count);
        Ok(())
    }
}
