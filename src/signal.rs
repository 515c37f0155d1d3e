//! Being asked to stop.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// Resolves on Ctrl-C or SIGTERM. Both are caught from this call on, not from the first poll.
pub fn stop_requested() -> io::Result<impl Future<Output = ()> + Send + Sync + 'static> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
