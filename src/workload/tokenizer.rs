//! A model's `tokenizer.json`.

use anyhow::anyhow;

use crate::http::Origin;

const MAX_MEBIBYTES: u64 = 128;
/// The library takes about 150 times a text's size in memory.
const PIECE_BYTES: usize = 256 << 10;

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub async fn load(origin: &Origin) -> anyhow::Result<Self> {
        let content = origin.read(MAX_MEBIBYTES).await?;
        // The library panics on some damaged files; a task of its own turns that into an error.
        tokio::task::spawn_blocking(move || Self::parse(&content)).await.map_err(unusable)?
    }

    pub fn parse(json: &[u8]) -> anyhow::Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(json).map_err(unusable)?;
        // Servers ignore these two settings, which would change every count.
        tokenizer.with_padding(None).with_truncation(None).map_err(unusable)?;
        Ok(Self(tokenizer))
    }

    pub fn count(&self, text: &str, with_special_tokens: bool) -> anyhow::Result<u32> {
        self.count_past(u32::MAX, text, with_special_tokens)
    }

    /// It stops once the count is past `most`.
    pub fn count_past(&self, most: u32, mut text: &str, mut with_special_tokens: bool) -> anyhow::Result<u32> {
        let mut tokens = 0u32;
        loop {
            let limit = text.floor_char_boundary(PIECE_BYTES);
            // A token may start with a space, but hardly ever goes on past one.
            let word =
                text[..limit].rfind(' ').map(|space| text[..space].trim_end().len()).filter(|end| *end > limit / 2);
            let (piece, rest) = text.split_at(word.filter(|_| limit < text.len()).unwrap_or(limit));
            let encoded = self.0.encode_fast(piece, std::mem::take(&mut with_special_tokens)).map_err(unusable)?;
            (tokens, text) = (tokens.saturating_add(encoded.len() as u32), rest);
            if text.is_empty() || tokens > most {
                return Ok(tokens);
            }
        }
    }
}

fn unusable(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("not a usable tokenizer.json: {error}")
}
