//! Reads a response as it arrives.

use std::{
    cell::RefCell,
    future::poll_fn,
    io,
    pin::Pin,
    sync::Arc,
    task::{Poll, ready},
};

use reqwest::StatusCode;
use tokio::{
    io::{AsyncRead, ReadBuf},
    time::Instant,
};

use super::{
    connection::{Connection, Pool, socket},
    error::Error,
    framing::Framing,
};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;

thread_local! {
    /// One for all of a thread's sockets: it stays in the CPU's cache, and an open stream holds none.
    static BUFFER: RefCell<Box<[u8]>> = RefCell::new(vec![0; 64 << 10].into());
}

pub struct Response {
    pub status: StatusCode,
    framing: Framing,
    keep_alive: bool,
    /// The start of the body, where it came with the head.
    early: Option<(Vec<u8>, Instant)>,
    connection: Connection,
    pool: Arc<Pool>,
}

impl Response {
    pub(super) async fn read_head(mut connection: Connection, pool: Arc<Pool>) -> Result<Self, Error> {
        let mut received = Vec::new();
        loop {
            let append = |bytes: &[u8], at| {
                received.extend_from_slice(bytes);
                (!bytes.is_empty()).then_some(at)
            };
            let at = receive(&mut connection, append).await.map_err(Error::Broken)?.ok_or_else(closed)?;
            while let Some(Head { length, status, framing, keep_alive }) = Head::parse(&received)? {
                received.drain(..length);
                if !status.is_informational() {
                    let early = (!received.is_empty()).then_some((received, at));
                    return Ok(Self { status, framing, keep_alive, early, connection, pool });
                }
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        self.framing == Framing::Ended
    }

    /// Waits for more of the body, and gives `on_piece` each piece with the time at which it arrived.
    pub async fn read<E: From<Error>>(
        &mut self,
        mut on_piece: impl FnMut(&[u8], Instant) -> Result<(), E>,
    ) -> Result<(), E> {
        let (framing, keep_alive) = (&mut self.framing, &mut self.keep_alive);
        let mut unframe = |mut bytes: &[u8], at| {
            match (&*framing, bytes) {
                (Framing::UntilClose, []) => *framing = Framing::Ended,
                (_, []) => return Err(closed().into()),
                _ => {}
            }
            while let Some(piece) = framing.next_piece(&mut bytes)? {
                on_piece(piece, at)?;
            }
            // Bytes past the end would be taken for the next response.
            *keep_alive &= bytes.is_empty();
            Ok(())
        };
        match self.early.take() {
            Some((bytes, at)) => unframe(&bytes, at),
            None => receive(&mut self.connection, unframe).await.map_err(Error::Broken)?,
        }
    }

    /// Reads to the end, which frees the connection for another request.
    pub async fn body(mut self, max_bytes: usize) -> Result<Vec<u8>, Error> {
        let mut body = Vec::new();
        while !self.has_ended() {
            let append = |piece: &[u8], _| {
                body.extend_from_slice(piece);
                if body.len() > max_bytes {
                    Err(Error::Protocol(format!("the body is over {max_bytes} bytes")))
                } else {
                    Ok(())
                }
            };
            self.read(append).await?;
        }
        self.release();
        Ok(body)
    }

    pub fn release(self) {
        if self.has_ended() && self.keep_alive && self.early.is_none() {
            self.pool.put_back(self.connection);
        }
    }
}

/// Gives `take` the next bytes of a connection and their time, or no bytes at its end.
async fn receive<T>(connection: &mut Connection, mut take: impl FnMut(&[u8], Instant) -> T) -> io::Result<T> {
    poll_fn(|context| {
        BUFFER.with_borrow_mut(|buffer| {
            let mut buffer = ReadBuf::new(buffer);
            match ready!(Pin::new(&mut *connection).poll_read(context, &mut buffer)) {
                // Many servers close TLS with no farewell. The framing still tells whether the body was whole.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Poll::Ready(Err(error)),
                _ => Poll::Ready(Ok(take(buffer.filled(), socket(connection).arrived))),
            }
        })
    })
    .await
}

fn closed() -> Error {
    Error::Broken(io::Error::new(io::ErrorKind::UnexpectedEof, "it was closed before the response was complete"))
}

#[derive(Debug, PartialEq)]
pub struct Head {
    pub length: usize,
    status: StatusCode,
    pub framing: Framing,
    keep_alive: bool,
}

impl Head {
    /// `None` while it is incomplete.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, Error> {
        let invalid = |what: &dyn std::fmt::Display| Error::Protocol(what.to_string());
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let length = match head.parse(&bytes[..bytes.len().min(MAX_HEAD_BYTES)]) {
            Ok(httparse::Status::Complete(length)) => length,
            Ok(httparse::Status::Partial) if bytes.len() <= MAX_HEAD_BYTES => return Ok(None),
            Ok(httparse::Status::Partial) => {
                return Err(invalid(&format!("the head is over {} KiB", MAX_HEAD_BYTES >> 10)));
            }
            Err(httparse::Error::TooManyHeaders) => return Err(invalid(&format!("it has over {MAX_HEADERS} headers"))),
            Err(error) => return Err(invalid(&error)),
        };
        let values = |name: &'static str| {
            let named = head.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
            named.flat_map(|header| header.value.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii)
        };
        let lists = |name, token: &str| values(name).any(|value| value.eq_ignore_ascii_case(token.as_bytes()));

        let status = StatusCode::from_u16(head.code.unwrap_or_default()).map_err(|error| invalid(&error))?;
        let framing = match values("content-length").next() {
            _ if matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) => Framing::Ended,
            _ if lists("transfer-encoding", "chunked") => Framing::CHUNKED,
            Some(first) => {
                let length = str::from_utf8(first).ok().and_then(|length| length.parse().ok());
                let agreed = length.filter(|_| values("content-length").all(|value| value == first));
                Framing::length(agreed.ok_or_else(|| invalid(&"the content-length is not one number"))?)
            }
            None => Framing::UntilClose,
        };
        let keep_alive = head.version == Some(1) && !lists("connection", "close") && framing != Framing::UntilClose;
        Ok(Some(Self { length, status, framing, keep_alive }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_past_a_limit_is_refused_by_it_even_if_it_came_whole() {
        for (headers, says) in
            [(format!("a: {}\r\n", "b".repeat(66_000)), "64 KiB"), ("a: b\r\n".repeat(129), "128 headers")]
        {
            let error = Head::parse(format!("HTTP/1.1 200 OK\r\n{headers}\r\n").as_bytes()).unwrap_err();
            assert!(error.to_string().contains(says), "{error}");
        }
    }

    #[test]
    fn a_head_gives_the_framing_and_whether_the_connection_lasts() {
        for (head, expected) in [
            ("HTTP/1.1 200 OK\r\nContent-Length: 5", Some((Framing::Length(5), true))),
            ("HTTP/1.1 200 OK\r\ncontent-length: 0\r\nConnection: Upgrade, Close", Some((Framing::Ended, false))),
            ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\nTransfer-Encoding: Chunked", Some((Framing::CHUNKED, true))),
            ("HTTP/1.0 200 OK\r\ncontent-length: 5", Some((Framing::Length(5), false))),
            ("HTTP/1.1 200 OK", Some((Framing::UntilClose, false))),
            ("HTTP/1.1 204 No Content", Some((Framing::Ended, true))),
            ("HTTP/1.1 200 OK\r\ncontent-length: 5\r\ncontent-length: 6", None),
            ("HTTP/1.1 200 OK\r\ncontent-length: -1", None),
            ("HTTP/1.1 000 OK", None),
            ("SSH-2.0-OpenSSH", None),
        ] {
            let parsed = Head::parse(format!("{head}\r\n\r\n").as_bytes()).ok().map(Option::unwrap);
            assert_eq!(parsed.map(|head| (head.framing, head.keep_alive)), expected, "{head}");
        }
    }
}
