//! Notices when this process is not keeping up: stopped, throttled, or short of CPU.
//!
//! Bytes are timed when they are read, so such a client would otherwise pass its own delay off as the server's.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep_until};

const INTERVAL: Duration = Duration::from_millis(5);

/// A timer whose lateness stands for that of everything else in the process.
pub struct LagMonitor(Mutex<Tick>);

#[derive(Clone, Copy)]
struct Tick {
    next_due: Instant,
    /// The longest recent wait, and when it ended.
    stall: Duration,
    stall_ended: Instant,
}

impl LagMonitor {
    /// Beats for as long as it lives.
    pub fn start() -> Arc<Self> {
        let lag_monitor = Arc::new(Self(Mutex::new(Tick::first(Instant::now()))));
        let weak = Arc::downgrade(&lag_monitor);
        tokio::spawn(async move {
            while let Some(next_due) = weak.upgrade().map(|lag_monitor| lag_monitor.tick().advance(Instant::now())) {
                sleep_until(next_due).await;
            }
        });
        lag_monitor
    }

    /// How long bytes that are read now may have lain unread.
    pub fn lag(&self) -> Duration {
        self.tick().lag(Instant::now())
    }

    fn tick(&self) -> MutexGuard<'_, Tick> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tick {
    fn first(now: Instant) -> Self {
        Self { next_due: now, stall: Duration::ZERO, stall_ended: now }
    }

    fn advance(&mut self, now: Instant) -> Instant {
        let late = now.duration_since(self.next_due);
        if late >= self.backlog(now) {
            (self.stall, self.stall_ended) = (late, now);
        }
        self.next_due = now + INTERVAL;
        self.next_due
    }

    fn lag(&self, now: Instant) -> Duration {
        now.duration_since(self.next_due).max(self.backlog(now))
    }

    /// What piled up in a stall is still being read just after it, and more of it after a longer one.
    fn backlog(&self, now: Instant) -> Duration {
        let since = now.duration_since(self.stall_ended);
        if since <= INTERVAL.max(self.stall / 10) { self.stall } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_shows_while_it_lasts_and_briefly_after() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut tick = Tick::first(start);
        tick.advance(at(0));
        let mut lags = vec![tick.lag(at(4)), tick.lag(at(1005))];
        for millis in (1005..=1200).step_by(5) {
            tick.advance(at(millis));
            lags.extend([1005, 1100, 1110].contains(&millis).then(|| tick.lag(at(millis))));
        }
        assert_eq!(lags, [0, 1000, 1000, 1000, 0].map(Duration::from_millis));
    }
}
