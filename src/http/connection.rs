//! Opening connections to one address, and keeping the idle ones.

use std::{
    collections::VecDeque,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    net::{TcpStream, lookup_host},
    time::Instant,
};
use tokio_rustls::{TlsConnector, client::TlsStream, rustls::pki_types::ServerName};
use tokio_util::either::Either;

use super::socket::Socket;

/// Under the 5 s after which vLLM closes an idle connection, so that no request is sent into a closing one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
const ADDRESSES_LAST: Duration = Duration::from_secs(30);

pub type Connection = Either<Socket, Box<TlsStream<Socket>>>;

pub struct Pool {
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    idle: VecDeque<(Connection, Instant)>,
    addresses: Vec<SocketAddr>,
    /// `None` during a look-up.
    resolved_at: Option<Instant>,
}

impl Pool {
    pub fn new(host: &str, port: u16, tls: Option<(TlsConnector, ServerName<'static>)>) -> Self {
        Self { host: host.to_owned(), port, tls, state: Mutex::default() }
    }

    /// A connection, and if it is new, how long it took to open.
    pub async fn take(self: &Arc<Self>) -> io::Result<(Connection, Option<Duration>)> {
        if let Some(connection) = self.take_idle() {
            return Ok((connection, None));
        }
        let start = Instant::now();
        // Boxed, since a handshake's state would otherwise be part of every request for all its life.
        Ok((Box::pin(self.connect()).await?, Some(start.elapsed())))
    }

    pub fn put_back(&self, connection: Connection) {
        self.state().idle.push_back((connection, Instant::now()));
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut state = self.state();
        while state.idle.pop_front_if(|(_, since)| since.elapsed() > IDLE_TIMEOUT).is_some() {}
        // The oldest, so that a steady load keeps all its connections fresh and opens no more.
        std::iter::from_fn(|| state.idle.pop_front())
            .map(|(connection, _)| connection)
            .find(|connection| socket(connection).is_quiet())
    }

    async fn connect(self: &Arc<Self>) -> io::Result<Connection> {
        let socket = Socket::new(dial(&self.addresses().await?).await?)?;
        Ok(match &self.tls {
            Some((connector, name)) => Either::Right(Box::new(connector.connect(name.clone(), socket).await?)),
            None => Either::Left(socket),
        })
    }

    /// In the order to try them, which turns with each call so that a headless Service's pods share the connections.
    pub async fn addresses(self: &Arc<Self>) -> io::Result<Vec<SocketAddr>> {
        if self.state().addresses.is_empty() {
            Arc::clone(self).look_up().await?;
        } else if self.state().resolved_at.take_if(|at| at.elapsed() > ADDRESSES_LAST).is_some() {
            // No request waits for this, and the old addresses stand if it fails: DNS is not what is measured.
            tokio::spawn(Arc::clone(self).look_up());
        }
        let mut state = self.state();
        // A name may have an IPv6 address that nothing routes to, and dialling that would hang.
        state.addresses.sort_by_key(SocketAddr::is_ipv6);
        let family =
            state.addresses.iter().take_while(|address| address.is_ipv6() == state.addresses[0].is_ipv6()).count();
        state.addresses[..family].rotate_left(family.min(1));
        Ok(state.addresses.clone())
    }

    async fn look_up(self: Arc<Self>) -> io::Result<()> {
        let found = lookup_host((&*self.host, self.port)).await;
        let mut state = self.state();
        state.resolved_at = Some(Instant::now());
        found.map(|addresses| state.addresses = addresses.collect())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Fails with the first address's error: the others may be of an IP version that this machine lacks.
async fn dial(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let (first, others) = addresses.split_first().ok_or_else(|| io::Error::other("the name has no address"))?;
    match TcpStream::connect(first).await {
        Err(error) => TcpStream::connect(others).await.or(Err(error)),
        connected => connected,
    }
}

pub fn socket(connection: &Connection) -> &Socket {
    match connection {
        Either::Left(socket) => socket,
        Either::Right(tls) => tls.get_ref().0,
    }
}
