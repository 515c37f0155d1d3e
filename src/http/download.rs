//! Where this process can read a file that a spec names.

use std::{
    fmt,
    fs::File,
    io::{Seek, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};

use crate::{
    base::{gzip, text::with_causes},
    input,
};

const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_DOWNLOAD_GIBIBYTES: u64 = 16;

pub enum Origin {
    File(PathBuf),
    Url { url: String, token: Option<String> },
}

/// Unlike a file that is wrong, this may go away by itself.
#[derive(Debug, thiserror::Error)]
#[error("cannot download {0}")]
pub struct DownloadError(String);

impl Origin {
    /// A download goes to a scratch file, which is gone once it is closed.
    pub async fn open(&self) -> anyhow::Result<File> {
        match self {
            Self::File(path) => File::open(path).with_context(|| format!("cannot read {self}")),
            Self::Url { url, token } => download(url, token.as_deref())
                .await
                .map_err(|error| DownloadError(format!("{self}: {}", with_causes(&*error))).into()),
        }
    }

    /// The whole of a small file, gzipped or not.
    pub async fn read(&self, max_mebibytes: u64) -> anyhow::Result<Vec<u8>> {
        let mut content = Vec::new();
        let whole = gzip::read_all(self.open().await?, max_mebibytes);
        let decoded = whole.and_then(|bytes| std::io::copy(&mut input::text(&bytes[..])?, &mut content));
        decoded.with_context(|| format!("cannot read {self}"))?;
        Ok(content)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            // A query can hold a signature.
            Self::Url { url, .. } => f.write_str(url.split('?').next().unwrap_or_default()),
        }
    }
}

async fn download(url: &str, token: Option<&str>) -> anyhow::Result<File> {
    let client = reqwest::Client::builder().connect_timeout(SILENCE_TIMEOUT).read_timeout(SILENCE_TIMEOUT).build()?;
    let mut request = client.get(url);
    if let Some(token) = token {
        request = request.bearer_auth(token.trim());
    }
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;
    let (mut file, mut size) = (input::scratch_file()?, 0);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        size += chunk.len() as u64;
        ensure!(size <= MAX_DOWNLOAD_GIBIBYTES << 30, "it is over the limit of {MAX_DOWNLOAD_GIBIBYTES} GiB");
        file.write_all(&chunk)?;
    }
    file.rewind()?;
    Ok(file)
}
