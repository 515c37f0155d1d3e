//! Finds where a JSON object ends, in bytes that come in pieces.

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
