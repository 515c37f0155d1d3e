//! A TCP socket that knows when its bytes reached this machine.
//!
//! The kernel stamps each packet as it arrives, so the time does not depend on how soon this process reads it.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::{Duration, SystemTime},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, Interest, ReadBuf},
    net::TcpStream,
    time::Instant,
};

/// The two clocks are not read at the same instant.
const CLOCK_JITTER: Duration = Duration::from_millis(1);

pub struct Socket {
    stream: TcpStream,
    /// When the last of the bytes read so far arrived. It never goes back.
    pub arrived: Instant,
}

impl Socket {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stamps::enable(&stream);
        Ok(Self { stream, arrived: Instant::now() })
    }

    /// An idle connection with anything to read has been closed, or is about to be.
    pub fn is_quiet(&self) -> bool {
        self.stream.try_read(&mut [0]).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    fn note_arrival(&mut self, stamp: Option<SystemTime>) {
        // Stamps are by the wall clock. Only their age is used, and one that a step of that clock made absurd is not.
        let age = stamp.and_then(|stamp| stamp.elapsed().ok()).unwrap_or_default();
        let now = Instant::now();
        let plausible = |at: &Instant| *at + CLOCK_JITTER >= self.arrived;
        self.arrived = now.checked_sub(age).filter(plausible).unwrap_or(now).max(self.arrived);
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.stream.poll_read_ready(context))?;
            let (space, mut received) = (buffer.initialize_unfilled(), None);
            let attempt = self.stream.try_io(Interest::READABLE, || {
                let (length, _) = *received.insert(stamps::receive(&self.stream, space)?);
                // A short read has emptied the socket. Saying so saves the call that would find it empty.
                if (1..space.len()).contains(&length) { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
            });
            match (received, attempt) {
                (Some((length, stamp)), _) => {
                    buffer.advance(length);
                    self.note_arrival(stamp);
                    return Poll::Ready(Ok(()));
                }
                (None, Err(error)) if error.kind() != io::ErrorKind::WouldBlock => return Poll::Ready(Err(error)),
                (None, _) => {}
            }
        }
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(target_os = "linux")]
mod stamps {
    use std::{
        io::{self, IoSliceMut},
        os::fd::AsRawFd,
        time::{Duration, SystemTime},
    };

    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt::ReceiveTimestampns};
    use tokio::net::TcpStream;

    /// A sandbox may refuse. Bytes are then timed when they are read.
    pub fn enable(stream: &TcpStream) {
        let _ = setsockopt(stream, ReceiveTimestampns, &true);
    }

    pub fn receive(stream: &TcpStream, buffer: &mut [u8]) -> io::Result<(usize, Option<SystemTime>)> {
        #[repr(align(8))]
        struct Control([u8; 64]);

        let (mut buffers, mut control) = ([IoSliceMut::new(buffer)], Control([0; 64]));
        let message = recvmsg::<()>(stream.as_raw_fd(), &mut buffers, Some(&mut control.0), MsgFlags::empty())?;
        let stamp = message.cmsgs().into_iter().flatten().find_map(|control| match control {
            ControlMessageOwned::ScmTimestampns(time) => SystemTime::UNIX_EPOCH.checked_add(Duration::from(time)),
            _ => None,
        });
        Ok((message.bytes, stamp))
    }
}

#[cfg(not(target_os = "linux"))]
mod stamps {
    use std::{io, time::SystemTime};

    use tokio::net::TcpStream;

    pub fn enable(_: &TcpStream) {}

    pub fn receive(stream: &TcpStream, buffer: &mut [u8]) -> io::Result<(usize, Option<SystemTime>)> {
        Ok((rustix::io::read(stream, buffer)?, None))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    async fn pair() -> (Socket, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = Socket::new(TcpStream::connect(listener.local_addr().unwrap()).await.unwrap()).unwrap();
        (socket, listener.accept().await.unwrap().0)
    }

    #[tokio::test]
    async fn bytes_that_lay_unread_have_the_time_of_their_arrival() {
        let (mut socket, mut server) = pair().await;
        // The kernel turns stamping on in the background.
        tokio::time::sleep(Duration::from_millis(300)).await;
        server.write_all(b"a").await.unwrap();
        let written = Instant::now();
        tokio::time::sleep(Duration::from_secs(1)).await;
        socket.read_u8().await.unwrap();
        assert!(socket.arrived < written + Duration::from_millis(500));
    }

    #[tokio::test]
    async fn a_stamp_from_before_a_step_of_the_wall_clock_is_not_believed() {
        let (mut socket, _server) = pair().await;
        let hour = Duration::from_secs(3600);
        for stamp in [SystemTime::now() - hour, SystemTime::now() + hour] {
            let before = Instant::now();
            socket.note_arrival(Some(stamp));
            assert!((before..=Instant::now()).contains(&socket.arrived));
        }
    }
}
