//! The asynchronous runtime, set up to read many streams cheaply.

use std::{
    cell::Cell,
    io, thread,
    time::{Duration, Instant},
};

use tokio::runtime::{Builder, Runtime};

const NAP: Duration = Duration::from_micros(500);
/// A thread is busy when it has run out of work this many times in a row, each soon after the last.
const BUSY_STREAK: u32 = 16;
const SOON: Duration = Duration::from_micros(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Sending load, which may nap.
    Streams,
    /// Work whose caller would have to wait out a nap.
    Calls,
    /// Mostly waiting for the API server. Each further thread would only keep a heap of its own.
    Watches,
}

pub fn build(work: Work) -> io::Result<Runtime> {
    // On one core, handing work between threads is pure cost.
    let one_core = thread::available_parallelism().is_ok_and(|cores| cores.get() == 1);
    let is_alone = one_core || work == Work::Watches;
    let mut builder = if is_alone { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    if cfg!(target_os = "linux") && work == Work::Streams {
        builder.on_thread_park(nap_if_busy);
    }
    builder.enable_all().build()
}

/// Being woken for each token costs more than reading it. After a nap, one wake-up finds many, and the kernel's
/// stamps still say when each came.
fn nap_if_busy() {
    thread_local! {
        static STREAK: Cell<Option<(Instant, u32)>> = const { Cell::new(None) };
    }
    let now = Instant::now();
    let streak =
        STREAK.get().filter(|(last, _)| now - *last < SOON).map_or(0, |(_, streak)| BUSY_STREAK.min(streak + 1));
    STREAK.set(Some((now, streak)));
    if streak == BUSY_STREAK {
        thread::sleep(NAP);
    }
}
