//! Keeps a pod's state current.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use tokio::time::{Instant, sleep};

use super::{pod::PodState, scrape::scrape};
use crate::http::Server;

/// The gateway's own interval, so that our gauges are as stale as its are.
const SCRAPE_INTERVAL: Duration = Duration::from_millis(50);
/// For a server that can give no samples. Its gauges only say when it has drained.
const DRAIN_INTERVAL: Duration = Duration::from_millis(500);
/// For a server that is down or has no gauges.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Scrapes one pod for as long as it lives.
#[derive(Default)]
pub struct PodWatch(Mutex<PodState>);

impl PodWatch {
    /// Returns after the first scrape, so that the first request can give a sample.
    pub async fn start(metrics: Server) -> Arc<Self> {
        let watch = Arc::new(Self::default());
        let interval = watch.scrape(&metrics).await;
        tokio::spawn(Self::keep_scraping(Arc::downgrade(&watch), metrics, interval));
        watch
    }

    pub fn state(&self) -> MutexGuard<'_, PodState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the pod has any request, running or waiting. `None` if its gauges do not say.
    pub fn is_busy(&self) -> Option<bool> {
        self.state().is_busy(Instant::now())
    }

    async fn keep_scraping(watch: Weak<Self>, metrics: Server, mut interval: Duration) {
        loop {
            sleep(interval).await;
            let Some(watch) = watch.upgrade() else { return };
            interval = interval.min(watch.scrape(&metrics).await);
        }
    }

    /// Returns how often such a page is worth reading.
    async fn scrape(&self, metrics: &Server) -> Duration {
        let Some(gauges) = scrape(metrics).await else { return RETRY_INTERVAL };
        let interval = if gauges.gateway.is_some() { SCRAPE_INTERVAL } else { DRAIN_INTERVAL };
        self.state().scraped(gauges, Instant::now());
        interval
    }
}
