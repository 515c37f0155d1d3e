//! Reads every pod's metrics through a stage.

use std::{pin::pin, time::Duration};

use futures::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use super::scrape::page;
use crate::{
    http::Server,
    measure::{Activity, Scrape, ServerActivity},
};

const INTERVAL: Duration = Duration::from_millis(500);
/// The load waits for the first readings, and must not start late for them.
const FIRST_READING_TIMEOUT: Duration = Duration::from_millis(500);

/// Figures of only some pods would pass for those of all, so it reads all or none.
#[derive(Default)]
pub struct Observer(Vec<(String, Server)>);

impl Observer {
    /// Each page comes with its pod's address.
    pub async fn of(pods: Vec<(String, Server)>) -> Self {
        let observer = Self(pods);
        if observer.read().await.is_some() { observer } else { Self::default() }
    }

    /// Does `work`, and watches until it ends or `most` has passed.
    pub async fn during<T>(
        &self,
        most: Option<Duration>,
        work: impl Future<Output = T>,
    ) -> (T, Option<ServerActivity>) {
        let Ok(Some(first)) = timeout(FIRST_READING_TIMEOUT, self.read()).await else { return (work.await, None) };
        let (finish, finished) = tokio::sync::oneshot::channel::<()>();
        let end = async { _ = timeout(most.unwrap_or(Duration::MAX), finished).await };
        tokio::join!(async { (work.await, drop(finish)).0 }, self.watch(first, end))
    }

    async fn watch(&self, first: Vec<Scrape>, end: impl Future) -> Option<ServerActivity> {
        let (start, mut end, mut activity) = (Instant::now(), pin!(end), Activity::starting_at(first));
        loop {
            tokio::select! {
                () = sleep(INTERVAL) => if let Some(readings) = self.read().await {
                    activity = activity.with(readings, start.elapsed())?;
                },
                _ = &mut end => break,
            }
        }
        let activity = activity.with(self.read().await?, start.elapsed())?.summarize()?;
        Some(activity.of_pods(self.0.iter().map(|(address, _)| address)))
    }

    async fn read(&self) -> Option<Vec<Scrape>> {
        let readings = join_all(self.0.iter().map(async |(_, pod)| Scrape::parse(&page(pod).await?))).await;
        readings.into_iter().collect::<Option<Vec<_>>>().filter(|readings| !readings.is_empty())
    }
}
