//! One reading of a server's `/metrics`.

use std::time::Duration;

use tokio::time::timeout;

use crate::{http::Server, measure::Gauges};

const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_PAGE_BYTES: usize = 16 << 20;

/// The requests in a pod's queue, if its gauges say.
pub async fn queue_length(metrics: &Server) -> Option<u32> {
    Some(scrape(metrics).await?.waiting())
}

pub async fn scrape(metrics: &Server) -> Option<Gauges> {
    Gauges::parse(&page(metrics).await?)
}

pub async fn page(metrics: &Server) -> Option<String> {
    String::from_utf8(timeout(SCRAPE_TIMEOUT, metrics.get("", MAX_PAGE_BYTES)).await.ok()?.ok()?).ok()
}
