//! JSON from outside: where an object ends, and whether it would fit in memory.

use anyhow::ensure;
use serde_json::Value;

/// Once it is parsed, a value takes 32 bytes, and an object twenty times that.
const MAX_VALUES: usize = 2_000_000;
const MAX_OBJECTS: usize = 100_000;

pub fn parse(json: &[u8]) -> anyhow::Result<Value> {
    check_size(json)?;
    Ok(serde_json::from_slice(json)?)
}

pub fn check_size(json: &[u8]) -> anyhow::Result<()> {
    if json.len() <= 2 * MAX_OBJECTS {
        return Ok(());
    }
    let (mut values, mut objects, mut in_string, mut bytes) = (0, 0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b',', false) => values += 1,
            // A list takes room for four.
            (b'[', false) => values += 4,
            (b'{', false) => objects += 1,
            _ => {}
        }
    }
    ensure!(objects <= MAX_OBJECTS, "it has over {MAX_OBJECTS} objects");
    ensure!(values <= MAX_VALUES, "it has over {MAX_VALUES} values");
    Ok(())
}

/// It checks nothing: what it cuts out still has to be parsed.
#[derive(Default)]
pub struct ObjectScanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl ObjectScanner {
    /// How many of `bytes` complete the object, or `None` if it goes on. The first byte of all must be its `{`.
    pub fn end_within(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < bytes.len() {
            if std::mem::take(&mut self.escaped) {
            } else if self.in_string {
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])?;
                (self.escaped, self.in_string) = (bytes[at] == b'\\', bytes[at] == b'\\');
            } else {
                at += memchr::memchr3(b'"', b'{', b'}', &bytes[at..])?;
                match bytes[at] {
                    b'"' => self.in_string = true,
                    b'{' => self.depth += 1,
                    _ if self.depth > 1 => self.depth -= 1,
                    _ => {
                        self.depth = 0;
                        return Some(at + 1);
                    }
                }
            }
            at += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn an_object_ends_where_it_does_however_it_is_cut(text in r#"[{}"\\é ]{0,12}"#, size in 1..9usize) {
            let object = json!({&text: [{"a": &text}, {}]}).to_string();
            let (stream, mut scanner) = (object.repeat(2), ObjectScanner::default());
            let mut pieces = stream.as_bytes().chunks(size).enumerate();
            let end = pieces.find_map(|(index, piece)| Some(index * size + scanner.end_within(piece)?));
            prop_assert_eq!(end, Some(object.len()));
        }
    }
}
