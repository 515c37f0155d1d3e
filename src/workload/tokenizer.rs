//! Fetching and using a model's `tokenizer.json`.

use std::{fs::File, io, path::PathBuf, time::Duration};

use crate::{
    api::{FileSource, HubRepo, TokenizerSource},
    gzip,
    text::with_causes,
};

const MAX_MEBIBYTES: u64 = 128;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error("cannot read {origin}: {cause}")]
    Read { origin: String, cause: io::Error },
    #[error("cannot download {url}: {cause}")]
    Download { url: String, cause: String },
    #[error("not a usable tokenizer.json: {0}")]
    Unusable(String),
    #[error("it does not keep common English words as one token each, so exact lengths cannot be made; leave it out")]
    SplitsWords,
}

/// Where a tokenizer can be read by this process.
pub enum Origin {
    File(PathBuf),
    Url { url: String, token: Option<String> },
}

impl Origin {
    /// `None` if the source is a file that `locate` cannot find on this machine.
    pub fn of(source: &TokenizerSource, locate: impl FnOnce(&FileSource) -> Option<PathBuf>) -> Option<Self> {
        match (&source.hugging_face, &source.file) {
            (Some(repo), _) => Some(Self::hub(repo)),
            (_, Some(FileSource { url: Some(url), .. })) => Some(Self::Url { url: url.clone(), token: None }),
            (_, file) => file.as_ref().and_then(locate).map(Self::File),
        }
    }

    fn hub(repo: &HubRepo) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let endpoint = repo.endpoint.clone().or_else(|| variable("HF_ENDPOINT"));
        let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let revision = repo.revision.as_deref().unwrap_or("main").replace('/', "%2F");
        let url = format!("{endpoint}/{}/resolve/{revision}/tokenizer.json", repo.repo);
        Self::Url { url, token: variable("HF_TOKEN") }
    }
}

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub async fn load(origin: &Origin) -> Result<Self, TokenizerError> {
        let (name, content) = match origin {
            Origin::File(path) => {
                (path.display().to_string(), File::open(path).and_then(|file| gzip::read_all(file, MAX_MEBIBYTES)))
            }
            Origin::Url { url, token } => {
                let body = download(url, token.as_deref()).await;
                let body =
                    body.map_err(|error| TokenizerError::Download { url: url.clone(), cause: with_causes(&*error) })?;
                (url.clone(), gzip::read_all(&body[..], MAX_MEBIBYTES))
            }
        };
        let content = content.map_err(|cause| TokenizerError::Read { origin: name, cause })?;
        // The library panics on some damaged files; a task of its own turns that into an error.
        tokio::task::spawn_blocking(move || Self::parse(&content)).await.map_err(unusable)?
    }

    pub fn parse(json: &[u8]) -> Result<Self, TokenizerError> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let mut tokenizer = tokenizers::Tokenizer::from_bytes(json).map_err(unusable)?;
        // Servers ignore these two settings, which would change every count.
        tokenizer.with_padding(None).with_truncation(None).map_err(unusable)?;
        Ok(Self(tokenizer))
    }

    pub fn count(&self, text: &str, with_special_tokens: bool) -> Result<u32, TokenizerError> {
        Ok(self.0.encode_fast(text, with_special_tokens).map_err(unusable)?.len() as u32)
    }
}

fn unusable(error: impl ToString) -> TokenizerError {
    TokenizerError::Unusable(error.to_string())
}

async fn download(url: &str, token: Option<&str>) -> anyhow::Result<Vec<u8>> {
    let mut request = reqwest::Client::builder().timeout(DOWNLOAD_TIMEOUT).build()?.get(url);
    if let Some(token) = token {
        request = request.bearer_auth(token.trim());
    }
    // After a redirect the URL can hold a signature, so errors leave it out.
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        anyhow::ensure!(body.len() as u64 <= MAX_MEBIBYTES << 20, "it is over the limit of {MAX_MEBIBYTES} MiB");
    }
    Ok(body)
}
