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
        let pages = join_all(pods.iter().map(async |pod| page(pod).await.map(|page| count(&page)))).await;
        let pods = pods.into_iter().zip(&pages).map(|(pod, page)| page.and(Some(pod))).collect();
        Self { pods, latest: Mutex::new(pages.into_iter().map(Option::flatten).collect()) }
    }

    pub fn latest(&self) -> Vec<Option<u64>> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `replied` is how many tokens have come back since `before` was the latest. `None` if no pod is known.
    pub async fn since(&self, before: Vec<Option<u64>>, replied: u64) -> Option<CounterReadings> {
        let mut readings = CounterReadings { before, after: self.read().await };
        for pause in CATCH_UP {
            if readings.growth().falls_short_of(replied) {
                sleep(pause).await;
                readings.after = self.read().await;
            }
        }
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&readings.after);
        (!self.pods.is_empty()).then_some(readings)
    }

    async fn read(&self) -> Vec<Option<u64>> {
        join_all(self.pods.iter().map(async |pod| count(&page(pod.as_ref()?).await?))).await
    }
}

fn count(page: &str) -> Option<u64> {
    Counters::parse(page).generated_tokens.map(|tokens| tokens as u64)
}
