//! Files as people save them: gzipped or not, in UTF-8 or UTF-16, with any line ending.

mod manifest;
mod marks;
mod nested;
mod objects;
mod outline;
mod rows;
mod table;
#[cfg(test)]
mod tests;
mod times;

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use manifest::read_manifests;
pub use nested::read_nested;
pub use rows::{Row, read_rows};
pub use times::{Times, UNIX_SECONDS};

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

/// A file with no name, for what is too large to hold.
pub fn scratch_file() -> anyhow::Result<File> {
    tempfile::tempfile().with_context(|| format!("cannot write to {}", std::env::temp_dir().display()))
}
