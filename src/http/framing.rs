//! Where a response's body is in the bytes that follow its head. It copies and keeps none of them.

use super::error::Error;

/// Chunk extensions and trailers are skipped, up to this many bytes between one chunk and the next.
const MAX_SKIPPED: u32 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// The bytes that remain.
    Length(u64),
    Chunked(Chunked),
    UntilClose,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chunked {
    /// The digits of a size so far.
    Size(Option<u64>),
    /// The rest of a size's line.
    Extension {
        size: u64,
        skipped: u32,
    },
    Data(u64),
    AfterData {
        skipped: u32,
    },
    Trailers {
        line_is_empty: bool,
        skipped: u32,
    },
}

impl Framing {
    pub const CHUNKED: Self = Self::Chunked(Chunked::Size(None));

    /// Takes the next piece of the body off the front of `bytes`. `None` when they hold no more.
    pub fn next_piece<'a>(&mut self, bytes: &mut &'a [u8]) -> Result<Option<&'a [u8]>, Error> {
        while let Some((byte, rest)) = bytes.split_first() {
            let (remaining, then): (u64, fn(u64) -> Self) = match *self {
                Self::Ended => break,
                Self::UntilClose => return Ok(Some(std::mem::take(bytes))),
                Self::Length(remaining) => (remaining, Self::length),
                Self::Chunked(Chunked::Data(remaining)) => (remaining, Self::chunk),
                Self::Chunked(state) => {
                    *self = state.after(*byte).ok_or_else(|| Error::Protocol("a chunk's framing is broken".into()))?;
                    *bytes = rest;
                    continue;
                }
            };
            let (piece, rest) = bytes.split_at(remaining.min(bytes.len() as u64) as usize);
            (*self, *bytes) = (then(remaining - piece.len() as u64), rest);
            return Ok(Some(piece));
        }
        Ok(None)
    }

    pub fn length(remaining: u64) -> Self {
        if remaining == 0 { Self::Ended } else { Self::Length(remaining) }
    }

    fn chunk(remaining: u64) -> Self {
        Self::Chunked(if remaining == 0 { Chunked::AfterData { skipped: 0 } } else { Chunked::Data(remaining) })
    }
}

impl Chunked {
    fn after(self, byte: u8) -> Option<Framing> {
        use Chunked::*;
        let one_more = |skipped: u32| Some(skipped + 1).filter(|skipped| *skipped <= MAX_SKIPPED);
        Some(Framing::Chunked(match (self, byte) {
            (Size(Some(0)) | Extension { size: 0, .. }, b'\n') => Trailers { line_is_empty: true, skipped: 0 },
            (Size(Some(size)) | Extension { size, .. }, b'\n') => Data(size),
            (Size(Some(size)), b'\r' | b';' | b' ' | b'\t') => Extension { size, skipped: 0 },
            (Size(size), _) => {
                Size(Some(size.unwrap_or(0).checked_mul(16)? + u64::from(char::from(byte).to_digit(16)?)))
            }
            (Extension { size, skipped }, _) => Extension { size, skipped: one_more(skipped)? },
            (AfterData { skipped: 0 }, b'\r') => AfterData { skipped: 1 },
            (AfterData { .. }, b'\n') => Size(None),
            (AfterData { .. } | Data(_), _) => return None,
            (Trailers { line_is_empty: true, .. }, b'\n') => return Some(Framing::Ended),
            (Trailers { line_is_empty, skipped }, _) => Trailers {
                line_is_empty: byte == b'\n' || (line_is_empty && byte == b'\r'),
                skipped: one_more(skipped)?,
            },
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The body, and the state that `wire` leaves, when it arrives `size` bytes at a time.
    fn read(mut framing: Framing, wire: &[u8], size: usize) -> Result<(Vec<u8>, Framing), Error> {
        let mut body = Vec::new();
        for mut bytes in wire.chunks(size) {
            while let Some(piece) = framing.next_piece(&mut bytes)? {
                body.extend(piece);
            }
        }
        Ok((body, framing))
    }

    #[test]
    fn broken_chunks_are_refused() {
        let endless = format!("1;{}", "x".repeat(70_000));
        for wire in ["\r\n", "data: {}\n", "-1\r\n", "1\r\nab\r\n", "1\r\na\r\r\n", "10000000000000000\r\n", &endless] {
            assert!(read(Framing::CHUNKED, wire.as_bytes(), 7).is_err(), "{wire:.20}");
        }
    }

    proptest! {
        #[test]
        fn a_body_reads_the_same_however_it_is_chunked_and_cut(
            chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 1..300), 0..5),
            extension in "(;a=b)?", trailers in "(a: b\r\n){0,2}", size in 1..400usize,
        ) {
            let body = chunks.concat();
            let framed = chunks.iter().flat_map(|chunk| [format!("{:X}{extension}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
            let wire: Vec<u8> = framed.chain(format!("0\r\n{trailers}\r\n").into_bytes()).collect();
            prop_assert_ne!(read(Framing::CHUNKED, &wire[..wire.len() - 1], size)?.1, Framing::Ended);
            for (framing, wire) in [(Framing::CHUNKED, &wire), (Framing::length(body.len() as u64), &body)] {
                prop_assert_eq!(read(framing, &[wire, &b"next"[..]].concat(), size)?, (body.clone(), Framing::Ended));
            }
        }

        #[test]
        fn noise_reads_the_same_however_it_is_cut(wire in "([0-9a-f]{0,17}|[\r\n;x ]|\r\n){0,30}", size in 1..9usize) {
            prop_assert_eq!(read(Framing::CHUNKED, wire.as_bytes(), size).ok(), read(Framing::CHUNKED, wire.as_bytes(), 9999).ok());
        }
    }
}
