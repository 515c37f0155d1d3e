//! How to talk to a model server: one request in, one timed reply or classified failure out.

mod access;
mod failure;
mod openai;
mod protocol;
mod reply;
mod sse;
#[cfg(test)]
mod tests;

use std::{error::Error, io, time::Duration};

use anyhow::Context;
use reqwest::{Response, StatusCode, Url, header::CONTENT_TYPE};
use tokio::time::{Instant, timeout};

pub use access::{Access, Endpoint};
pub use failure::{Failure, FailureClass};
use openai::OpenAi;
pub use protocol::{Protocol, Request};
pub use reply::Reply;
use reply::ReplyReader;

use crate::{api, http, text::with_causes};

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_MODEL_LIST_BYTES: usize = 4 << 20;
const MODEL_LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// How long to wait for the rest of a body whose meaning is already known.
const LINGER: Duration = Duration::from_millis(250);

pub fn protocol(name: api::Protocol) -> &'static dyn Protocol {
    match name {
        api::Protocol::OpenAICompletions => &OpenAi::Completions,
        api::Protocol::OpenAIChat => &OpenAi::Chat,
    }
}

pub struct Client {
    pub http: reqwest::Client,
    pub protocol: &'static dyn Protocol,
    pub timeout: Duration,
    /// Whether replies keep their text, for a tokenizer to count.
    pub keep_text: bool,
}

impl Client {
    /// Sends `body` and reads the reply. Its times count from `sent`, which should be now.
    pub async fn complete(
        &self,
        url: Url,
        body: Vec<u8>,
        sent: Instant,
        on_first_token: impl FnOnce(),
    ) -> Result<Reply, Failure> {
        let exchange = async {
            let request = self.http.post(url).header(CONTENT_TYPE, "application/json").body(body);
            let mut response = accepted(request.send().await.map_err(transport_failure)?).await?;
            let reply = self.read(&mut response, sent, on_first_token).await?;
            Ok((reply, response))
        };
        let too_slow = |_| FailureClass::Timeout.because(format!("no complete reply in {}", api::Span(self.timeout)));
        let (reply, mut response) = timeout(self.timeout, exchange).await.map_err(too_slow)??;
        // A connection is used again only if its body was read to the end.
        let _ = timeout(LINGER, async { while let Ok(Some(_)) = response.chunk().await {} }).await;
        Ok(reply)
    }

    async fn read(
        &self,
        response: &mut Response,
        sent: Instant,
        on_first_token: impl FnOnce(),
    ) -> Result<Reply, Failure> {
        let mut reader = ReplyReader::new(self.protocol, self.keep_text);
        let mut on_first_token = Some(on_first_token);
        while !reader.is_done()
            && let Some(bytes) = response.chunk().await.map_err(transport_failure)?
        {
            reader.feed(&bytes, sent.elapsed())?;
            if let Some(notify) = on_first_token.take_if(|_| reader.has_token()) {
                notify();
            }
        }
        reader.finish(sent.elapsed())
    }

    /// The first model that the server lists at `url`.
    pub async fn first_model(&self, url: Url) -> anyhow::Result<String> {
        let response = self.http.get(url).timeout(MODEL_LIST_TIMEOUT).send().await?.error_for_status()?;
        let list: serde_json::Value = serde_json::from_slice(&http::body(response, MAX_MODEL_LIST_BYTES).await?)?;
        let name = list["data"][0]["id"].as_str().context("the server lists no model")?;
        anyhow::ensure!(name.len() <= 1024, "the server's first model has a name of {} bytes", name.len());
        Ok(name.to_owned())
    }
}

async fn accepted(response: Response) -> Result<Response, Failure> {
    let status = response.status();
    let class = match status {
        _ if status.is_success() => return Ok(response),
        StatusCode::TOO_MANY_REQUESTS => FailureClass::Http429,
        _ if status.is_client_error() => FailureClass::Http4xx,
        _ if status.is_server_error() => FailureClass::Http5xx,
        _ => FailureClass::Malformed,
    };
    let body = timeout(LINGER, http::body(response, MAX_ERROR_BYTES)).await.ok().and_then(Result::ok);
    Err(class.because(match openai::error_message(&body.unwrap_or_default()) {
        message if message.is_empty() => status.to_string(),
        message => format!("{status}: {message}"),
    }))
}

fn transport_failure(error: reqwest::Error) -> Failure {
    let class = match &error {
        error if lacks_sockets(error) => FailureClass::Skipped,
        error if error.is_connect() => FailureClass::Connect,
        _ => FailureClass::Truncated,
    };
    class.because(with_causes(&error.without_url()))
}

/// Whether this machine ran out of file descriptors or local ports.
fn lacks_sockets(error: &reqwest::Error) -> bool {
    const ENFILE: i32 = 23;
    const EMFILE: i32 = 24;
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.filter_map(<dyn Error>::downcast_ref::<io::Error>).any(|cause| {
        matches!(cause.raw_os_error(), Some(ENFILE | EMFILE)) || cause.kind() == io::ErrorKind::AddrNotAvailable
    })
}
