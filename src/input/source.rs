//! Where bytes come from, and how they become text.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::gzip;

/// Opens a file, or for `-` the standard input.
pub fn open(path: &Path) -> anyhow::Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?))
}

/// The content of `source` in UTF-8, without a byte order mark.
pub fn text<'a>(source: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(gzip::reader(source)?)))
}

/// All of [`text`], which may be no more than `max_mebibytes`.
pub fn whole_text(source: impl Read, max_mebibytes: u64) -> io::Result<Vec<u8>> {
    gzip::read_at_most(text(source)?, max_mebibytes)
}

/// A file with no name, for what is too large to hold.
pub fn scratch_file() -> anyhow::Result<File> {
    tempfile::tempfile().with_context(|| format!("cannot write to {}", std::env::temp_dir().display()))
}
