//! A timer for sends. Tokio's rounds up to the next millisecond, and its wait rounds up once more.

use tokio::time::{Instant, sleep_until};

/// `None` where the kernel gives no timer, as when descriptors have run out. Tokio's then does.
pub struct Alarm(Option<kernel::Timer>);

impl Alarm {
    pub fn new() -> Self {
        Self(kernel::Timer::new().ok())
    }

    pub async fn until(&mut self, time: Instant) {
        // As with tokio's timer, a caller that is always late must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        // The ring of a wait that was given up may come first.
        while let Some(left) = time.checked_duration_since(Instant::now()).filter(|left| !left.is_zero()) {
            match &self.0 {
                Some(timer) if timer.ring_after(left).await.is_ok() => {}
                _ => sleep_until(time).await,
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::{io, time::Duration};

    use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
    use tokio::net::unix::pipe::Receiver;

    /// A pipe's end is tokio's safe way to wait for any descriptor.
    pub struct Timer(Receiver);

    impl Timer {
        pub fn new() -> io::Result<Self> {
            let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
            Receiver::from_owned_fd_unchecked(rustix::time::timerfd_create(TimerfdClockId::Monotonic, flags)?).map(Self)
        }

        pub async fn ring_after(&self, wait: Duration) -> io::Result<()> {
            let it_value = Timespec::try_from(wait).map_err(io::Error::other)?;
            let once = Itimerspec { it_interval: Timespec::default(), it_value };
            rustix::time::timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &once)?;
            self.0.readable().await?;
            // To set it again empties it, so it need not be read.
            _ = self.0.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            Ok(())
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use std::{io, time::Duration};

    pub enum Timer {}

    impl Timer {
        pub fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub async fn ring_after(&self, _: Duration) -> io::Result<()> {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn it_never_rings_early_even_after_a_wait_that_was_given_up() {
        let (mut alarm, soon) = (Alarm::new(), |millis| Instant::now() + Duration::from_millis(millis));
        for time in [soon(0), soon(60), soon(90)] {
            _ = alarm.until(soon(5)).now_or_never();
            tokio::time::sleep(Duration::from_millis(10)).await;
            alarm.until(time).await;
            assert!(Instant::now() >= time);
        }
    }
}
