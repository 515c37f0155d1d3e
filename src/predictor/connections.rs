//! Connections that cannot hold the server up, or fill its memory, with calls that never finish.

use std::{
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::serve::Listener;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, Sleep, sleep},
};

/// From a call's first byte to the last of its answer.
const CALL_DEADLINE: Duration = Duration::from_secs(10);
/// Over Go's 90 s, so that the picker never posts into a connection that we are closing.
const IDLE_DEADLINE: Duration = Duration::from_secs(120);
const MAX_CONNECTIONS: usize = 10_000;
/// Of all unfinished calls. Large ones may take only half, which leaves room for the picker's.
const MAX_HELD_BYTES: usize = 64 << 20;
const LARGE_CALL_BYTES: usize = 64 << 10;

pub struct Connections {
    listener: TcpListener,
    places: Arc<Semaphore>,
    all_held: Arc<AtomicUsize>,
}

pub struct Connection {
    socket: TcpStream,
    deadline: Pin<Box<Sleep>>,
    /// The bytes of the call in progress, and whether its answer has begun.
    held: usize,
    is_answering: bool,
    all_held: Arc<AtomicUsize>,
    _place: Option<OwnedSemaphorePermit>,
}

impl Connections {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(MAX_CONNECTIONS)), all_held: Arc::default() }
    }
}

impl Listener for Connections {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let _place = Arc::clone(&self.places).acquire_owned().await.ok();
        let (socket, address) = Listener::accept(&mut self.listener).await;
        _ = socket.set_nodelay(true);
        let (deadline, all_held) = (Box::pin(sleep(CALL_DEADLINE)), Arc::clone(&self.all_held));
        (Connection { socket, deadline, held: 0, is_answering: false, all_held, _place }, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Connection {
    fn in_time<T>(&mut self, context: &mut Context<'_>, attempt: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if attempt.is_ready() {
            return attempt;
        }
        ready!(self.deadline.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn hold(&mut self, bytes: usize) -> io::Result<()> {
        if self.held == 0 {
            self.deadline.as_mut().reset(Instant::now() + CALL_DEADLINE);
        }
        self.held += bytes;
        let room = if self.held > LARGE_CALL_BYTES { MAX_HELD_BYTES / 2 } else { MAX_HELD_BYTES };
        let fits = self.all_held.fetch_add(bytes, Relaxed) + bytes <= room;
        if fits { Ok(()) } else { Err(io::ErrorKind::OutOfMemory.into()) }
    }

    fn release(&mut self) {
        self.all_held.fetch_sub(std::mem::take(&mut self.held), Relaxed);
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (before, attempt) = (buffer.filled().len(), Pin::new(&mut self.socket).poll_read(context, buffer));
        ready!(self.in_time(context, attempt))?;
        Poll::Ready(self.hold(buffer.filled().len() - before).inspect_err(|_| buffer.set_filled(before)))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.is_answering = true;
        let attempt = Pin::new(&mut self.socket).poll_write_vectored(context, slices);
        self.in_time(context, attempt)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// The server flushes once it has written a whole answer.
    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.is_answering) {
            self.release();
            self.deadline.as_mut().reset(Instant::now() + IDLE_DEADLINE);
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.release();
    }
}
