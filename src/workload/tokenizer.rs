//! A model's `tokenizer.json`.

use anyhow::anyhow;

use crate::http::Origin;

const MAX_MEBIBYTES: u64 = 128;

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
        Ok(self.0.encode_fast(text, with_special_tokens).map_err(unusable)?.len() as u32)
    }
}

fn unusable(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("not a usable tokenizer.json: {error}")
}
