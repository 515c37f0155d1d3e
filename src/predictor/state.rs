//! What the server holds between calls: its model, and the samples that were posted to it.

use std::{
    collections::BTreeSet,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use anyhow::ensure;
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    metrics::Counters,
    mismatch::{Mismatch, Posted, RecentRows},
};
use crate::{
    latency::{Buckets, Known, Model},
    measure::Sample,
};

/// Between two collections.
const MAX_SAMPLES: usize = 10_000;

pub struct Predictor {
    loaded: Mutex<Option<Arc<LoadedModel>>>,
    /// The hash of the last file that was offered, good or bad.
    offered: AtomicU64,
    pub(super) withheld: AtomicBool,
    /// `None` if nobody collects them.
    samples: Option<Mutex<Buckets>>,
    recent: Mutex<RecentRows>,
    pub(super) counters: Counters,
}

pub(super) struct LoadedModel {
    pub(super) model: Model,
    pub(super) known: Option<Known>,
    pub(super) at: Timestamp,
}

impl Predictor {
    pub fn new(keeps_samples: bool) -> Arc<Self> {
        let (loaded, offered, withheld, recent, counters) = Default::default();
        let samples = keeps_samples.then(|| Mutex::new(Buckets::new(MAX_SAMPLES)));
        Arc::new(Self { loaded, offered, withheld, samples, recent, counters })
    }

    /// Serves this model from the next call on. If it is unusable, the one before it stays. It blocks while it loads.
    pub fn offer(&self, file: &[u8]) {
        if self.offered.swap(xxh3_64(file), Ordering::Relaxed) == xxh3_64(file) {
            return;
        }
        match usable(file) {
            Ok(model) => {
                *lock(&self.loaded) = Some(Arc::new(LoadedModel { known: model.known(), model, at: Timestamp::now() }));
                tracing::info!("serving a new model");
            }
            Err(error) => {
                self.counters.refused_models.inc();
                tracing::warn!("the new model is not served: {error:#}");
            }
        }
    }

    /// While it is withheld, predictions are refused, and the gateway routes without them.
    pub fn withhold(&self, withheld: bool) {
        self.withheld.store(withheld, Ordering::Relaxed);
    }

    pub fn take_samples(&self) -> Vec<Sample> {
        let take = |samples| std::mem::replace(&mut *lock(samples), Buckets::new(MAX_SAMPLES)).samples();
        self.samples.as_ref().map(take).unwrap_or_default()
    }

    /// Takes rows from the picker, and logs each mismatch that they bring to light.
    pub(super) fn receive(&self, rows: Vec<Posted>) {
        self.keep(rows.iter().map(|row| row.sample).collect());
        let mut recent = lock(&self.recent);
        let before = recent.mismatches().unwrap_or_default();
        recent.add(rows);
        for new in recent.mismatches().unwrap_or_default().difference(&before) {
            tracing::warn!("{}", new.explanation());
        }
    }

    /// Those of the picker's latest rows. `None` until there are enough to say.
    pub fn mismatches(&self) -> Option<BTreeSet<Mismatch>> {
        lock(&self.recent).mismatches()
    }

    pub fn keep(&self, samples: Vec<Sample>) {
        if let Some(mut kept) = self.samples.as_ref().map(lock) {
            let measured =
                samples.into_iter().filter(|sample| sample.actual_ttft_ms > 0.0 || sample.actual_tpot_ms > 0.0);
            measured.for_each(|sample| kept.add(sample));
        }
    }

    pub(super) fn loaded(&self) -> Option<Arc<LoadedModel>> {
        lock(&self.loaded).clone()
    }
}

fn usable(file: &[u8]) -> anyhow::Result<Model> {
    let model = Model::read(file)?;
    // This also builds its indexes, which no call should wait for. The picker would take a 0 for a very fast pod.
    ensure!(model.for_gateway(&[]).is_some(), "the gateway needs both TTFT and TPOT, and it has one");
    Ok(model)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
