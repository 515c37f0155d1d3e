//! Reads the pods' token counters between stages, when no request of ours can be held up by it.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use futures::future::join_all;
use tokio::time::sleep;

use super::scrape::page;
use crate::{
    http::Server,
    measure::{CounterReadings, Counters},
};

/// Some servers count a reply only a while after its end.
const CATCH_UP: [Duration; 3] = [Duration::from_millis(100), Duration::from_millis(400), Duration::from_millis(1500)];

pub struct TokenMeter {
    /// `None` for a pod that gave no page at the start, which would cost each stage a timeout.
    pods: Vec<Option<Server>>,
    latest: Mutex<Vec<Option<u64>>>,
}

impl TokenMeter {
    pub async fn start(pods: Vec<Server>) -> Self {
        let readings = join_all(pods.iter().map(read)).await;
        let pods = pods.into_iter().zip(&readings).map(|(pod, reading)| reading.and(Some(pod))).collect();
        Self { pods, latest: Mutex::new(as_start(&readings)) }
    }

    pub fn latest(&self) -> Vec<Option<u64>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `replied` is how many tokens have come back since `before` was the latest. `None` if no pod is known.
    pub async fn since(&self, before: Vec<Option<u64>>, replied: u64) -> Option<CounterReadings> {
        let mut pauses = CATCH_UP.into_iter();
        loop {
            let now = join_all(self.pods.iter().map(async |pod| read(pod.as_ref()?).await)).await;
            *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = as_start(&now);
            let readings =
                CounterReadings { before: before.clone(), after: now.into_iter().map(Option::flatten).collect() };
            match pauses.next().filter(|_| readings.growth().falls_short_of(replied)) {
                Some(pause) => sleep(pause).await,
                None => return (!self.pods.is_empty()).then_some(readings),
            }
        }
    }
}

/// `None` for no page, and `Some(None)` for a page without the counter.
type Reading = Option<Option<u64>>;

/// It asks twice, since a busy server may be slow with one page.
async fn read(pod: &Server) -> Reading {
    let page = if let Some(page) = page(pod).await { page } else { page(pod).await? };
    Some(Counters::parse(&page).generated_tokens.map(|tokens| tokens as u64))
}

/// Some servers list a counter only once it has counted. But a pod that gave no page may have counted anything.
fn as_start(readings: &[Reading]) -> Vec<Option<u64>> {
    readings.iter().map(|reading| reading.map(Option::unwrap_or_default)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_that_is_not_listed_yet_starts_at_zero_and_one_that_was_not_read_nowhere() {
        assert_eq!(as_start(&[Some(Some(7)), Some(None), None]), [Some(7), Some(0), None]);
    }
}
