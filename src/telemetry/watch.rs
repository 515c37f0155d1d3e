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
/// For a server that is down or has no gauges.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// Scrapes one pod for as long as it lives.
#[derive(Default)]
pub struct PodWatch(Mutex<PodState>);

impl PodWatch {
    /// Returns after the first scrape, so that the first request can give a sample.
    pub async fn start(metrics: Server) -> Arc<Self> {
        let watch = Arc::new(Self::default());
        let has_gauges = watch.scrape(&metrics).await;
        tokio::spawn(Self::keep_scraping(Arc::downgrade(&watch), metrics, has_gauges));
        watch
    }

    pub fn state(&self) -> MutexGuard<'_, PodState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the pod has any request, running or waiting. `None` if its gauges do not say.
    pub fn is_busy(&self) -> Option<bool> {
        self.state().is_busy(Instant::now())
    }

    async fn keep_scraping(watch: Weak<Self>, metrics: Server, mut has_gauges: bool) {
        loop {
            sleep(if has_gauges { SCRAPE_INTERVAL } else { RETRY_INTERVAL }).await;
            let Some(watch) = watch.upgrade() else { return };
            has_gauges |= watch.scrape(&metrics).await;
        }
    }

    async fn scrape(&self, metrics: &Server) -> bool {
        scrape(metrics).await.inspect(|gauges| self.state().scraped(*gauges, Instant::now())).is_some()
    }
}
