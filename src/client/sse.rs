//! Cuts a byte stream into server-sent events.

use super::error_body::error_message;
use crate::measure::{Failure, FailureClass};

const MAX_EVENT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct EventSplitter {
    /// The start of a line whose end has not arrived.
    partial_line: Vec<u8>,
    /// The data lines of the event in progress, each followed by a newline.
    data: Vec<u8>,
    after_carriage_return: bool,
    /// Whether the event in progress is named `error`.
    is_error: bool,
    /// The first line that is no part of the format, which is how an HTML page or a plain JSON body shows.
    stray_line: Option<String>,
}

impl EventSplitter {
    /// Calls `on_event` with the data of each event that `bytes` completes.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut on_event: impl FnMut(&[u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_carriage_return) && bytes[0] == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            // Nearly every event is one whole line and a blank one, and needs no copying.
            if self.partial_line.is_empty()
                && self.data.is_empty()
                && !self.is_error
                && let Some((line, [b'\n', b'\n', rest @ ..])) = end.map(|end| bytes.split_at(end))
                && let Some(data @ [_, ..]) = line.strip_prefix(b"data:").map(<[u8]>::trim_ascii)
                && line.len() <= MAX_EVENT_BYTES
            {
                on_event(data)?;
                bytes = rest;
                continue;
            }
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            if self.data.len() + self.partial_line.len() + piece.len() > MAX_EVENT_BYTES {
                return Err(FailureClass::Malformed.because(format!("an event is over {} MiB", MAX_EVENT_BYTES >> 20)));
            }
            let Some(end) = end else {
                self.partial_line.extend_from_slice(piece);
                break;
            };
            if self.partial_line.is_empty() {
                self.line(piece, &mut on_event)?;
            } else {
                let mut line = std::mem::take(&mut self.partial_line);
                line.extend_from_slice(piece);
                self.line(&line, &mut on_event)?;
            }
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        Ok(())
    }

    /// Ends the stream. Some servers leave out the blank line after their last event.
    pub fn finish(&mut self, on_event: impl FnMut(&[u8]) -> Result<(), Failure>) -> Result<(), Failure> {
        self.feed(b"\n\n\n", on_event)
    }

    pub fn stray_line(&self) -> Option<&str> {
        self.stray_line.as_deref()
    }

    fn line(&mut self, line: &[u8], on_event: &mut impl FnMut(&[u8]) -> Result<(), Failure>) -> Result<(), Failure> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(name) = line.strip_prefix(b"event:") {
            self.is_error = name.trim_ascii() == b"error";
        } else if let Some(error) = line.strip_prefix(b"error:") {
            return Err(FailureClass::StreamError.because(error_message(error)));
        } else if line.is_empty() {
            let data = self.data.trim_ascii();
            if self.is_error {
                return Err(FailureClass::StreamError.because(error_message(data)));
            }
            if !data.is_empty() {
                on_event(data)?;
            }
            self.data.clear();
        } else if ![":", "id:", "retry:"].iter().any(|field| line.starts_with(field.as_bytes())) {
            self.stray_line.get_or_insert_with(|| String::from_utf8_lossy(line).into_owned());
        }
        Ok(())
    }
}
