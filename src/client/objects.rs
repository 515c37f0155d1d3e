//! Cuts a byte stream into the JSON objects that stand end to end in it.

use crate::{
    base::json::ObjectScanner,
    measure::{Failure, FailureClass},
};

/// An unstreamed reply is one object, so this is more than an event may have.
const MAX_OBJECT_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct ObjectSplitter {
    scanner: ObjectScanner,
    partial: Vec<u8>,
}

impl ObjectSplitter {
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        mut on_object: impl FnMut(&[u8]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        loop {
            if self.partial.is_empty() {
                bytes = bytes.trim_ascii_start();
                if bytes.first().is_some_and(|first| *first != b'{') {
                    return Err(
                        FailureClass::Malformed.because(format!("not JSON: {}", String::from_utf8_lossy(bytes)))
                    );
                }
            }
            let end = self.scanner.end_within(bytes);
            let (piece, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            if self.partial.len() + piece.len() > MAX_OBJECT_BYTES {
                return Err(
                    FailureClass::Malformed.because(format!("an object is over {} MiB", MAX_OBJECT_BYTES >> 20))
                );
            }
            self.partial.extend_from_slice(piece);
            if end.is_none() {
                return Ok(());
            }
            on_object(&self.partial)?;
            self.partial.clear();
            bytes = rest;
        }
    }

    pub fn is_inside_object(&self) -> bool {
        !self.partial.is_empty()
    }
}
