//! Made-up images. Servers cache an image by its pixels, so no two are alike.
//!
//! Compressing a whole picture takes longer than a send may be late. So all its rows but the last are compressed once,
//! and each image ends in a row of noise, which is stored as it is.

use std::io::{self, Write};

use adler2::Adler32;
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, Crc, write::ZlibEncoder};
use rand::RngCore;

use super::message::Image;
use crate::{api::Images, base::Seed};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// Eight bits a channel, in RGB, and the only methods of compression and filtering, with no interlacing.
const FORMAT: [u8; 5] = [8, 2, 0, 0, 0];
const NO_FILTER: u8 = 0;
const AS_THE_ROW_ABOVE: u8 = 2;
const LAST_STORED_BLOCK: u8 = 1;
const TILE: u32 = 32;

#[derive(Clone)]
pub struct Painter {
    spec: Images,
    /// The file up to its last row, and the checksum of those rows.
    start: Vec<u8>,
    checksum: Adler32,
}

impl Painter {
    pub fn new(spec: Images) -> io::Result<Self> {
        let (mut rows, mut checksum) = (ZlibEncoder::new(Vec::new(), Compression::fast()), Adler32::new());
        let repeat = [vec![AS_THE_ROW_ABOVE], vec![0; spec.width as usize * 3]].concat();
        for y in 0..spec.height - 1 {
            let tiles = (y % TILE == 0).then(|| tiles(spec.width, y / TILE));
            let row = tiles.as_ref().unwrap_or(&repeat);
            rows.write_all(row)?;
            checksum.write_slice(row);
        }
        // This ends on a whole byte, where another block can start.
        rows.flush()?;
        let header = [&spec.width.to_be_bytes()[..], &spec.height.to_be_bytes(), &FORMAT].concat();
        let start = [SIGNATURE, &chunk(b"IHDR", &header), &chunk(b"IDAT", rows.get_ref())].concat();
        Ok(Self { spec, start, checksum })
    }

    /// Those of one question.
    pub fn images(&self, question: Seed) -> impl Iterator<Item = Image> {
        (0..self.spec.count.into()).map(move |index| {
            let mut url = "data:image/png;base64,".to_owned();
            BASE64_STANDARD.encode_string(self.png(question.nth(index)), &mut url);
            Image { url, detail: None }
        })
    }

    fn png(&self, seed: Seed) -> Vec<u8> {
        let mut row = vec![NO_FILTER; 1 + self.spec.width as usize * 3];
        seed.rng().fill_bytes(&mut row[1..]);
        let (length, mut checksum) = (row.len() as u16, self.checksum);
        checksum.write_slice(&row);
        let (lengths, checksum) = ([length, !length].map(u16::to_le_bytes), checksum.checksum().to_be_bytes());
        let end = [&[LAST_STORED_BLOCK], lengths.as_flattened(), &row, &checksum].concat();
        [&self.start[..], &chunk(b"IDAT", &end), &chunk(b"IEND", &[])].concat()
    }
}

fn tiles(width: u32, band: u32) -> Vec<u8> {
    let colour = |x: u32| [x / TILE * 37 + band * 11, x / TILE * 13 + band * 53, band * 29].map(|level| level as u8);
    [NO_FILTER].into_iter().chain((0..width).flat_map(colour)).collect()
}

fn chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let mut crc = Crc::new();
    crc.update(kind);
    crc.update(data);
    [&(data.len() as u32).to_be_bytes()[..], kind, data, &crc.sum().to_be_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_image_decodes_at_its_size_to_pixels_of_its_own() {
        for (width, height) in [(1, 1), (33, 2), (64, 70), (4096, 3)] {
            let (painter, mut seen) = (Painter::new(Images { count: 2, width, height }).unwrap(), HashSet::new());
            for image in (0..3).flat_map(|question| painter.images(Seed(question))) {
                let file = BASE64_STANDARD.decode(image.url.strip_prefix("data:image/png;base64,").unwrap()).unwrap();
                let mut options = png::DecodeOptions::default();
                options.set_ignore_adler32(false);
                let mut reader = png::Decoder::new_with_options(io::Cursor::new(file), options).read_info().unwrap();
                let mut pixels = vec![0; (width * height * 3) as usize];
                let frame = reader.next_frame(&mut pixels).unwrap();
                assert!((frame.width, frame.height) == (width, height) && seen.insert(pixels));
            }
        }
    }
}
