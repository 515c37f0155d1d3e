//! A completions server with known timings, which logs the ones that it really produced.
//!
//! It spins on one core instead of sleeping, so its tokens leave within microseconds of their time.

use std::{
    collections::VecDeque,
    io::{self, IoSliceMut, Write},
    net::SocketAddr,
    os::fd::AsRawFd,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant, UNIX_EPOCH},
};

use mio::{
    Events, Interest, Poll, Token,
    net::{TcpListener, TcpStream},
};
use nix::{
    errno::Errno,
    sys::{
        socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt::ReceiveTimestampns},
        time::TimeSpec,
    },
};
use serde_json::json;
use socket2::{Domain, Socket, Type};

pub const TTFT: Duration = Duration::from_millis(50);
/// In JSON. As in real text, no token is the one before, and some have an escape.
const TOKENS: [&str; 12] =
    ["The", " queue", " grew", ",", " and", " every", " reply", " came", " late", "r", ".", "\\n\\n"];
const LISTENER: Token = Token(usize::MAX);
/// Real vLLM's page, so that scraping it costs what it would.
const METRICS: &str = include_str!("../../tests/fixtures/vllm/metrics.txt");

#[derive(Clone, Copy)]
pub struct Replies {
    pub input_tokens: u32,
    pub output_tokens: u32,
    pub gap: Duration,
}

#[derive(Default)]
pub struct Log {
    pub arrivals: Vec<Instant>,
    /// From the arrival of a request's last byte to writing its first token.
    pub ttfts_ms: Vec<f64>,
    pub tokens: u64,
    pub peak_streams: usize,
}

pub struct Server {
    pub url: String,
    stop: Arc<AtomicBool>,
    thread: JoinHandle<io::Result<Log>>,
}

impl Server {
    pub fn start(replies: Replies) -> io::Result<Self> {
        // The default backlog of 128 would drop connections that come in a burst.
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into())?;
        setsockopt(&socket, ReceiveTimestampns, &true)?;
        socket.listen(i32::MAX)?;
        socket.set_nonblocking(true)?;
        let listener = TcpListener::from_std(socket.into());
        let (url, stop) = (format!("http://{}", listener.local_addr()?), Arc::new(AtomicBool::new(false)));
        let stopped = Arc::clone(&stop);
        Ok(Self { url, stop, thread: thread::spawn(move || Engine::new(replies).serve(listener, &stopped)) })
    }

    pub fn stop(self) -> io::Result<Log> {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.join().expect("the server does not panic")
    }
}

struct Connection {
    socket: TcpStream,
    unread: Vec<u8>,
}

struct Stream {
    connection: usize,
    due: Instant,
    sent: u32,
}

struct Engine {
    replies: Replies,
    tokens: [String; TOKENS.len()],
    last_token: String,
    buffer: Vec<u8>,
    connections: Vec<Option<Connection>>,
    /// Every wait in a queue is equally long, so each is in order of time, or all but.
    prefilling: VecDeque<Stream>,
    decoding: VecDeque<Stream>,
    log: Log,
}

impl Engine {
    fn new(replies: Replies) -> Self {
        let event = |choices: &str, rest: &str| {
            let start =
                r#""id":"cmpl-93b4abd15762be2d","object":"text_completion","created":1798166501,"model":"bench""#;
            chunk(&format!("data: {{{start},\"choices\":[{choices}]{rest}}}\n\n"))
        };
        let choice = |text, finish_reason| {
            let unused = r#""stop_reason":null,"prompt_token_ids":null,"token_ids":null"#;
            format!(r#"{{"index":0,"text":"{text}","logprobs":null,"finish_reason":{finish_reason},{unused}}}"#)
        };
        let usage = json!({"prompt_tokens": replies.input_tokens, "completion_tokens": replies.output_tokens});
        let ending = [event("", &format!(",\"usage\":{usage}")), chunk("data: [DONE]\n\n"), chunk("")].concat();
        Self {
            replies,
            tokens: TOKENS.map(|text| event(&choice(text, "null"), ",\"usage\":null")),
            last_token: event(&choice(".", "\"length\""), ",\"usage\":null") + &ending,
            buffer: vec![0; 1 << 16],
            connections: Vec::new(),
            prefilling: VecDeque::new(),
            decoding: VecDeque::new(),
            log: Log::default(),
        }
    }

    fn serve(mut self, mut listener: TcpListener, stop: &AtomicBool) -> io::Result<Log> {
        let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(1024));
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        while !stop.load(Ordering::Relaxed) {
            poll.poll(&mut events, Some(Duration::ZERO))?;
            for event in &events {
                if event.token() != LISTENER {
                    self.read(event.token().0);
                    continue;
                }
                while let Ok((mut socket, _)) = listener.accept() {
                    socket.set_nodelay(true)?;
                    poll.registry().register(&mut socket, Token(self.connections.len()), Interest::READABLE)?;
                    self.connections.push(Some(Connection { socket, unread: Vec::new() }));
                }
            }
            // A few at a time, so that a new request never lies unread for long.
            for _ in 0..8 {
                let now = Instant::now();
                let is_due = |stream: &mut Stream| stream.due <= now;
                let Some(stream) = self.prefilling.pop_front_if(is_due).or_else(|| self.decoding.pop_front_if(is_due))
                else {
                    break;
                };
                self.send_token(stream, now);
            }
        }
        Ok(self.log)
    }

    fn read(&mut self, index: usize) {
        let Some(Connection { socket, unread }) = &mut self.connections[index] else { return };
        let Some(arrived) = receive(socket, unread, &mut self.buffer) else {
            self.connections[index] = None;
            return;
        };
        let Some(head_end) = memchr::memmem::find(unread, b"\r\n\r\n") else { return };
        let head = String::from_utf8_lossy(&unread[..head_end]).to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        if unread.len() < head_end + 4 + length.unwrap_or(0) {
            return;
        }
        *unread = Vec::new();
        let page = match head.split(' ').nth(1) {
            Some("/v1/completions") => return self.begin_stream(index, arrived),
            Some("/metrics") => METRICS,
            Some("/v1/models") => r#"{"data": [{"id": "bench"}]}"#,
            _ => return self.write(index, "HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n"),
        };
        self.write(index, &format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{page}", page.len()));
    }

    fn begin_stream(&mut self, connection: usize, arrived: Instant) {
        self.write(
            connection,
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
        );
        self.prefilling.push_back(Stream { connection, due: arrived + TTFT, sent: 0 });
        self.log.arrivals.push(arrived);
        self.log.peak_streams = self.log.peak_streams.max(self.prefilling.len() + self.decoding.len());
    }

    fn send_token(&mut self, Stream { connection, due, sent }: Stream, now: Instant) {
        let is_last = sent + 1 == self.replies.output_tokens;
        let token = if is_last { &self.last_token } else { &self.tokens[sent as usize % TOKENS.len()] };
        if !write(&mut self.connections[connection], token) {
            return;
        }
        self.log.tokens += 1;
        if sent == 0 {
            self.log.ttfts_ms.push((now - due + TTFT).as_secs_f64() * 1000.0);
        }
        if !is_last {
            self.decoding.push_back(Stream { connection, due: now + self.replies.gap, sent: sent + 1 });
        }
    }

    fn write(&mut self, connection: usize, text: &str) {
        write(&mut self.connections[connection], text);
    }
}

/// Empties a socket, and returns when the kernel got the last of it, so that a pause of this server's is its own
/// time and not the client's error. `None` once the socket is closed.
fn receive(socket: &TcpStream, unread: &mut Vec<u8>, buffer: &mut [u8]) -> Option<Instant> {
    let (mut arrived, mut control) = (Instant::now(), nix::cmsg_space!(TimeSpec));
    loop {
        let mut buffers = [IoSliceMut::new(buffer)];
        let message = match recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control), MsgFlags::empty()) {
            Err(Errno::EAGAIN) => return Some(arrived),
            message => message.ok().filter(|message| message.bytes > 0)?,
        };
        if let Some(ControlMessageOwned::ScmTimestampns(stamp)) = message.cmsgs().ok()?.next() {
            let age = (UNIX_EPOCH + Duration::from(stamp)).elapsed().unwrap_or_default();
            arrived = Instant::now() - age;
        }
        let length = message.bytes;
        unread.extend_from_slice(&buffer[..length]);
    }
}

/// A client that has left, or lets its buffer fill up, loses its connection.
fn write(connection: &mut Option<Connection>, text: &str) -> bool {
    connection.take_if(|connection| connection.socket.write_all(text.as_bytes()).is_err());
    connection.is_some()
}

fn chunk(data: &str) -> String {
    format!("{:x}\r\n{data}\r\n", data.len())
}
