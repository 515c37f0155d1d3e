//! Scrapes servers' metrics: for a pod's state as the gateway would see it, and for their activity through a stage.

mod observer;
mod pod;
mod prefix;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    time::Duration,
};

use tokio::time::{Instant, sleep, timeout};

pub use observer::Observer;
use pod::PodState;

use crate::{http::Server, measure::Gauges};

/// The gateway's own interval, so that our gauges are as stale as its are.
const SCRAPE_INTERVAL: Duration = Duration::from_millis(50);
/// For a server that is down or has no gauges.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PAGE_BYTES: usize = 16 << 20;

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

/// The requests in a pod's queue, if its gauges say.
pub async fn queue_length(metrics: &Server) -> Option<u32> {
    Some(scrape(metrics).await?.waiting)
}

async fn scrape(metrics: &Server) -> Option<Gauges> {
    Gauges::parse(&page(metrics).await?)
}

async fn page(metrics: &Server) -> Option<String> {
    String::from_utf8(timeout(SCRAPE_TIMEOUT, metrics.get("", MAX_PAGE_BYTES)).await.ok()?.ok()?).ok()
}
