//! What this process asks of the operating system.

mod alarm;
pub mod runtime;

use std::io;

pub use alarm::Alarm;
use futures::future::OptionFuture;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

/// A table of this many descriptors takes half a megabyte.
const DESCRIPTORS_RESERVED: u64 = 65_536;

/// Resolves on Ctrl-C, SIGTERM or SIGHUP. They are caught from this call on, not from the first poll.
pub fn stop_requested() -> io::Result<impl Future<Output = ()> + Send + Sync + 'static> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = heeds_hangup().then(|| signal(SignalKind::hangup())).transpose()?;
    // A file that passes its size limit is then a failed write, and does not end the process.
    drop(signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(_) = OptionFuture::from(hangup.as_mut().map(|hangup| hangup.recv())) => {}
        }
    })
}

/// Not under `nohup`, which a handler would undo. Only Linux tells, so elsewhere the signal is left alone.
fn heeds_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (Signal::HUP.as_raw() - 1) == 0)
}

/// Makes room for a socket for each request in flight. Where that fails and the room runs out, the verdict says so.
pub fn make_room_for_sockets() {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    // macOS reports no maximum, but refuses to be given none.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum.or(Some(10_240)), maximum });
    // Linux doubles its table of descriptors on demand, and each time stops the caller for some 10 ms.
    let highest = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(DESCRIPTORS_RESERVED).saturating_sub(1);
    let _ = rustix::io::fcntl_dupfd_cloexec(io::stderr(), highest as i32);
}

/// Starts a thread that gives way to those that time requests.
pub fn spawn_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<std::thread::JoinHandle<T>> {
    std::thread::Builder::new().spawn(|| {
        // Only on Linux is niceness a thread's own.
        if cfg!(target_os = "linux") {
            let _ = rustix::process::nice(10);
        }
        work()
    })
}
