//! Gzip, for files and for ConfigMap values.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};

const MAGIC: [u8; 2] = [0x1f, 0x8b];

pub fn compress(plain: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(plain).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

/// The content of `source`, whether or not it is gzipped.
pub fn reader<'a>(source: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
    let mut source = BufReader::new(source);
    Ok(if source.fill_buf()?.starts_with(&MAGIC) {
        Box::new(BufReader::new(MultiGzDecoder::new(source)))
    } else {
        Box::new(source)
    })
}

/// Reads all of [`reader`], and refuses more than `max_mebibytes`.
pub fn read_all(source: impl Read, max_mebibytes: u64) -> io::Result<Vec<u8>> {
    read_at_most(reader(source)?, max_mebibytes)
}

pub fn read_at_most(source: impl Read, max_mebibytes: u64) -> io::Result<Vec<u8>> {
    let limit = max_mebibytes << 20;
    let mut content = Vec::new();
    source.take(limit + 1).read_to_end(&mut content)?;
    if content.len() as u64 > limit {
        return Err(io::Error::other(format!("it is over the limit of {max_mebibytes} MiB")));
    }
    Ok(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_and_compressed_content_read_the_same() {
        assert_eq!(read_all(&b"text"[..], 1).unwrap(), b"text");
        assert_eq!(read_all(&compress(b"text")[..], 1).unwrap(), b"text");
    }

    #[test]
    fn the_limit_applies_after_decompression() {
        let error = read_all(&compress(&vec![0; 2 << 20])[..], 1).unwrap_err();
        assert_eq!(error.to_string(), "it is over the limit of 1 MiB");
    }
}
