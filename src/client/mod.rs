//! How to talk to a model server: one request in, one timed reply or classified failure out.

mod access;
mod advice;
mod catalog;
mod compose;
mod credentials;
mod error_body;
mod go_json;
mod objects;
mod protocols;
mod reply;
mod sse;
#[cfg(test)]
mod tests;
mod transcript;

use std::{io, time::Duration};

use reqwest::StatusCode;
use rustix::io::Errno;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until, timeout, timeout_at},
};

pub use access::{Access, Endpoint, MODEL_HEADER, root};
pub use catalog::{Catalog, template_tokens};
pub use compose::{Composer, RequestModel};
pub use credentials::Credentials;
pub use protocols::{Protocol, protocol};
pub use reply::{Reply, ReplyReader, SIMULATOR_MARK};
pub use sse::EventSplitter;

use crate::{
    api,
    http::{self, PostHead, Response, Server},
    measure::{Failure, FailureClass},
};

const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long to wait for the rest of a body whose meaning is already known.
const LINGER: Duration = Duration::from_millis(250);

pub struct Client {
    pub composer: Composer,
    pub credentials: Credentials,
    pub timeout: Duration,
    /// Whether replies keep their text, for a tokenizer to count or a session to carry.
    pub keep_text: bool,
    pub hang_up: Option<api::HangUp>,
}

pub struct HungUp {
    /// Whether the request had ended by itself.
    pub ended_first: bool,
}

/// The moments at which a delay of the client's would show as latency.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// With the time that it took to connect, if a new connection was needed.
    Written {
        connect: Option<Duration>,
    },
    FirstToken,
}

impl Client {
    /// Sends `body` and reads the reply. Its times count from `sent`, which should be now.
    pub async fn complete(
        &self,
        server: &Server,
        head: &PostHead,
        body: Vec<u8>,
        sent: Instant,
        mut on: impl FnMut(Moment),
    ) -> Result<Reply, Failure> {
        // What had not happened, should the time run out.
        let mut lacks = ": no connection could be opened, or the server did not read the request";
        let exchange = async {
            let on_written = |connect: Option<Duration>| {
                let is_unheard = connect.is_some() && self.composer.target.streams();
                lacks = if is_unheard {
                    ": not even a status came, so the server may not be accepting connections"
                } else {
                    ""
                };
                on(Moment::Written { connect });
            };
            let mut response = server.post(head, body, on_written).await?;
            lacks = "";
            if !response.status.is_success() {
                return Err(Box::pin(refusal(response, head)).await);
            }
            Ok((self.read(&mut response, sent, || on(Moment::FirstToken)).await?, response))
        };
        let ended = timeout_at(sent + self.timeout, exchange).await;
        let ended = ended.map_err(|_| {
            FailureClass::Timeout.because(format!("no complete reply in {}{lacks}", api::Span(self.timeout)))
        })?;
        let (reply, response) = ended.map_err(|failure| self.credentials.conceal(failure))?;
        // A connection is used again only if its body was read to the end, but no request waits for that.
        if response.has_ended() {
            response.release();
        } else {
            tokio::spawn(timeout(LINGER, response.body(MAX_ERROR_BYTES)));
        }
        Ok(reply)
    }

    /// As [`Self::complete`], but it closes the connection when `hang_up` says.
    pub async fn hang_up(
        &self,
        server: &Server,
        head: &PostHead,
        body: Vec<u8>,
        sent: Instant,
        mut on: impl FnMut(Moment),
    ) -> HungUp {
        let (first_token, after) = (Notify::new(), self.hang_up.and_then(|hang_up| hang_up.after));
        let on = |moment| {
            on(moment);
            if moment == Moment::FirstToken {
                first_token.notify_one();
            }
        };
        tokio::select! {
            biased;
            _ = self.complete(server, head, body, sent, on) => HungUp { ended_first: true },
            () = first_token.notified(), if after.is_none() => HungUp { ended_first: false },
            () = sleep_until(sent + after.map_or(Duration::ZERO, |after| after.0)), if after.is_some() => HungUp { ended_first: false },
        }
    }

    async fn read(
        &self,
        response: &mut Response,
        sent: Instant,
        on_first_token: impl FnOnce(),
    ) -> Result<Reply, Failure> {
        let mut reader = ReplyReader::new(self.composer.protocol, self.composer.target.streams(), self.keep_text);
        let mut on_first_token = Some(on_first_token);
        while !reader.is_done() && !response.has_ended() {
            response.read(|piece, at| reader.feed(piece, at - sent)).await?;
            if let Some(notify) = on_first_token.take_if(|_| reader.has_token()) {
                notify();
            }
        }
        reader.finish(sent.elapsed())
    }
}

async fn refusal(response: Response, head: &PostHead) -> Failure {
    let status = response.status;
    let class = match status {
        StatusCode::TOO_MANY_REQUESTS => FailureClass::Http429,
        _ if status.is_client_error() => FailureClass::Http4xx,
        _ if status.is_server_error() => FailureClass::Http5xx,
        _ => FailureClass::Malformed,
    };
    let body = timeout(LINGER, response.body(MAX_ERROR_BYTES)).await.ok().and_then(Result::ok);
    let message = error_body::error_message(&body.unwrap_or_default());
    let mut failure =
        class.because(if message.is_empty() { status.to_string() } else { format!("{status}: {message}") });
    if let Some(advice) = advice::advice(status, &message, head.path()) {
        failure = failure.with_advice(&advice);
    }
    Failure { abandoned: matches!(status, StatusCode::GATEWAY_TIMEOUT | StatusCode::REQUEST_TIMEOUT), ..failure }
}

impl From<http::Error> for Failure {
    fn from(error: http::Error) -> Self {
        let class = match &error {
            http::Error::Connect(cause) if lacks_sockets(cause) => FailureClass::Skipped,
            http::Error::Connect(_) => FailureClass::Connect,
            http::Error::Broken(_) => FailureClass::Truncated,
            http::Error::Protocol(_) => FailureClass::Malformed,
        };
        class.because(error.to_string())
    }
}

/// Whether this machine ran out of file descriptors or local ports.
fn lacks_sockets(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NFILE | Errno::MFILE | Errno::ADDRNOTAVAIL))
}
