//! Where this process can read a file that a spec names.

use std::{
    error::Error,
    fmt,
    fs::File,
    io::{self, Seek, Write},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use backon::{ExponentialBuilder, Retryable};
use reqwest::{StatusCode, header::RETRY_AFTER};
use tokio_rustls::rustls;

use crate::{base::text::with_causes, input};

const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_DOWNLOAD_GIBIBYTES: u64 = 16;
/// Even if each try meets silence, they all fit in the time that workers have to start by default.
const RETRIES: usize = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub enum Origin {
    File(PathBuf),
    Url { url: String, token: Option<String> },
}

/// Unlike a file that is wrong, this may go away by itself.
#[derive(Debug, thiserror::Error)]
#[error("cannot download {message}")]
pub struct DownloadError {
    message: String,
    /// Whether another try could succeed with nothing mended.
    pub is_transient: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the server answered {status}")]
struct Refusal {
    status: StatusCode,
    retry_after: Option<Duration>,
}

impl Origin {
    /// A download goes to a scratch file, which is gone once it is closed.
    pub async fn open(&self) -> anyhow::Result<File> {
        match self {
            Self::File(path) => File::open(path).with_context(|| format!("cannot read {self}")),
            Self::Url { url, token } => {
                // The workers of a run all fail at once, and should not all come back at once.
                let pauses =
                    ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES).with_jitter();
                let tries = (|| download(url, token.as_deref())).retry(pauses).when(is_transient).adjust(as_asked);
                let tries = tries.notify(|error, pause| {
                    tracing::warn!("{self}: {}; trying again in {pause:.1?}", with_causes(&**error))
                });
                tries.await.map_err(|error| {
                    let message = format!("{self}: {}", with_causes(&*error));
                    DownloadError { message, is_transient: is_transient(&error) }.into()
                })
            }
        }
    }

    /// The whole of a small file, gzipped or not.
    pub async fn read(&self, max_mebibytes: u64) -> anyhow::Result<Vec<u8>> {
        input::whole_text(self.open().await?, max_mebibytes).with_context(|| format!("cannot read {self}"))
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
    let mut response = request.send().await.map_err(reqwest::Error::without_url)?;
    let (status, seconds) = (response.status(), response.headers().get(RETRY_AFTER));
    let retry_after = seconds.and_then(|seconds| seconds.to_str().ok()?.parse().ok()).map(Duration::from_secs);
    ensure!(status.is_success(), Refusal { status, retry_after });
    let (mut file, mut size) = (input::scratch_file()?, 0);
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        size += chunk.len() as u64;
        ensure!(size <= MAX_DOWNLOAD_GIBIBYTES << 30, "it is over the limit of {MAX_DOWNLOAD_GIBIBYTES} GiB");
        file.write_all(&chunk)?;
    }
    file.rewind()?;
    Ok(file)
}

fn is_transient(error: &anyhow::Error) -> bool {
    match (error.downcast_ref::<Refusal>(), error.downcast_ref::<reqwest::Error>()) {
        (Some(refusal), _) => matches!(refusal.status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=529),
        (_, Some(error)) => !error.is_builder() && !error.is_redirect() && !is_untrusted(error),
        // The size limit, or our own disk.
        _ => false,
    }
}

fn is_untrusted(error: &(dyn Error + 'static)) -> bool {
    // The source of an I/O error is not the error that it wraps, but that one's source.
    let cause = error.downcast_ref::<io::Error>().and_then(|error| Some(error.get_ref()? as &dyn Error));
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || cause.or(error.source()).is_some_and(is_untrusted)
}

/// Lengthens a pause to the server's `Retry-After`.
fn as_asked(error: &anyhow::Error, pause: Option<Duration>) -> Option<Duration> {
    let asked = error.downcast_ref::<Refusal>().and_then(|refusal| refusal.retry_after);
    Some(pause?.max(asked.unwrap_or_default().min(LONGEST_PAUSE)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_lengthen_a_pause_up_to_a_limit_and_cannot_add_a_try() {
        for (asked, ours, pause) in [
            (None, Some(2), Some(2)),
            (Some(0), Some(2), Some(2)),
            (Some(5), Some(2), Some(5)),
            (Some(u64::MAX), Some(2), Some(30)),
            (Some(5), None, None),
        ] {
            let [retry_after, ours, pause] = [asked, ours, pause].map(|seconds| seconds.map(Duration::from_secs));
            assert_eq!(as_asked(&Refusal { status: StatusCode::TOO_MANY_REQUESTS, retry_after }.into(), ours), pause);
        }
    }
}
