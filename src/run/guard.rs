//! `load.abortOn`: stopping the load when the server shows that it is in trouble.

use std::{collections::VecDeque, future::pending, time::Duration};

use anyhow::ensure;
use futures::future::{join_all, select_all};
use tokio::time::sleep;

use crate::{http::Server, measure::Record, telemetry::queue_length};

pub(super) const LAST_FAILURE: &str = "; the last as ";
const WINDOW: usize = 50;
const FEWEST_JUDGED: usize = 20;
/// A server that is too busy to answer so many scrapes in a row is in trouble too.
const MOST_UNREAD: u32 = 5;
const QUEUE_INTERVAL: Duration = Duration::from_millis(500);

/// What tripped it.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Tripped(String);

pub struct ErrorGuard {
    percent: Option<f64>,
    /// Whether each of the latest requests failed.
    latest: VecDeque<bool>,
}

impl ErrorGuard {
    pub fn new(percent: Option<f64>) -> Self {
        Self { percent, latest: VecDeque::new() }
    }

    pub fn note(&mut self, record: &Record) -> Option<Tripped> {
        let percent = self.percent.filter(|_| !record.held_back && record.hung_up_after.is_none())?;
        self.latest.push_front(record.failure.is_some());
        self.latest.truncate(WINDOW);
        let (failed, ended) = (self.latest.iter().filter(|failed| **failed).count(), self.latest.len());
        (ended >= FEWEST_JUDGED && (failed * 100) as f64 >= percent * ended as f64).then(|| {
            let failure = record.failure.zip(record.error.as_ref());
            let last = failure.map(|(class, error)| format!("{LAST_FAILURE}{class}: {error}")).unwrap_or_default();
            Tripped(format!(
                "{failed} of the last {ended} requests failed, and abortOn.errorPercent is {percent}{last}"
            ))
        })
    }
}

#[derive(Default)]
pub struct QueueGuard {
    limit: u32,
    pods: Vec<(String, Server)>,
}

impl QueueGuard {
    /// A guard that could never trip is refused.
    pub async fn prepare(limit: Option<u32>, pods: &[(String, Server)]) -> anyhow::Result<Self> {
        let Some(limit) = limit else { return Ok(Self::default()) };
        let lengths = join_all(pods.iter().map(|(_, metrics)| queue_length(metrics))).await;
        for ((url, _), length) in pods.iter().zip(lengths) {
            ensure!(
                length.is_some(),
                "spec.load.abortOn.waitingRequests: {url} gave no gauges; if they are elsewhere, set spec.target.metrics; \
                 SGLang needs --enable-metrics, llama.cpp --metrics, and trtllm-serve enable_iter_perf_stats"
            );
        }
        Ok(Self { limit, pods: pods.to_vec() })
    }

    pub async fn tripped(&self) -> Tripped {
        if self.pods.is_empty() {
            return pending().await;
        }
        select_all(self.pods.iter().map(|(url, metrics)| Box::pin(self.watch(url, metrics)))).await.0
    }

    async fn watch(&self, url: &str, metrics: &Server) -> Tripped {
        let (limit, mut unread) = (self.limit, 0);
        loop {
            let length = queue_length(metrics).await;
            unread = if length.is_some() { 0 } else { unread + 1 };
            if let Some(length) = length.filter(|length| *length >= limit) {
                return Tripped(format!(
                    "{length} requests were waiting at {url}, and abortOn.waitingRequests is {limit}"
                ));
            } else if unread == MOST_UNREAD {
                return Tripped(format!("{url} stopped giving its gauges, which abortOn.waitingRequests needs"));
            }
            sleep(QUEUE_INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        measure::FailureClass,
        testing::{answered, failed},
    };

    #[test]
    fn errors_trip_it_by_the_latest_requests_however_many_went_well_before() {
        let trips_at = |percent, successes, held_back| {
            let (mut guard, failure) =
                (ErrorGuard::new(percent), Record { held_back, ..failed(FailureClass::Http5xx) });
            let records = [vec![answered(1); successes], vec![failure; 100]].concat();
            records.iter().position(|record| guard.note(record).is_some()).map(|index| index + 1)
        };
        assert_eq!([trips_at(Some(50.0), 0, false), trips_at(Some(50.0), 1000, false)], [Some(20), Some(1025)]);
        assert_eq!(
            [trips_at(Some(100.0), 1, false), trips_at(None, 0, false), trips_at(Some(1.0), 0, true)],
            [Some(51), None, None]
        );
    }
}
