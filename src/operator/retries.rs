//! When to repeat a pass that failed.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use super::{error::ErrorKind, metrics::Source};

const AFTER_CONFLICT: Duration = Duration::from_millis(100);
const WHILE_WAITING: Duration = Duration::from_secs(5);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, since workers stand idle until the operator notices that the API server is back.
const MAX_BACKOFF: Duration = Duration::from_secs(8);

/// The last backoff of each resource that has had a transient failure since its last success.
#[derive(Default)]
pub struct Retries(Mutex<BTreeMap<Source, Duration>>);

impl Retries {
    /// How long to wait; `None` is until the resource changes.
    pub fn after_failure(&self, source: &Source, kind: ErrorKind) -> Option<Duration> {
        match kind {
            ErrorKind::Terminal => None,
            ErrorKind::Conflict => Some(AFTER_CONFLICT),
            ErrorKind::Waiting => Some(WHILE_WAITING),
            ErrorKind::Transient => {
                let double = |last: &mut Duration| *last = MAX_BACKOFF.min(*last * 2);
                Some(*self.backoffs().entry(source.clone()).and_modify(double).or_insert(FIRST_BACKOFF))
            }
        }
    }

    pub fn reset(&self, source: &Source) {
        self.backoffs().remove(source);
    }

    pub fn retain(&self, keep: impl Fn(&Source) -> bool) {
        self.backoffs().retain(|source, _| keep(source));
    }

    fn backoffs(&self) -> MutexGuard<'_, BTreeMap<Source, Duration>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::{ErrorKind::*, *};

    fn source(name: &str) -> Source {
        Source { kind: "BenchmarkRun".into(), namespace: "team".into(), name: name.into() }
    }

    #[test]
    fn only_transient_failures_back_off_and_each_resource_by_itself() {
        let retries = Retries::default();
        for (row, (name, kind, millis)) in [
            ("a", Transient, Some(500)),
            ("a", Transient, Some(1000)),
            ("b", Transient, Some(500)),
            ("a", Conflict, Some(100)),
            ("a", Waiting, Some(5000)),
            ("a", Waiting, Some(5000)),
            ("a", Terminal, None),
            ("a", Transient, Some(2000)),
            ("a", Transient, Some(4000)),
            ("a", Transient, Some(8000)),
            ("a", Transient, Some(8000)),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(retries.after_failure(&source(name), kind), millis.map(Duration::from_millis), "row {row}");
        }
    }

    #[test]
    fn a_resource_that_succeeds_or_is_gone_starts_afresh() {
        let retries = Retries::default();
        let fail_all = || ["mended", "gone", "failing"].map(|name| retries.after_failure(&source(name), Transient));
        fail_all();
        retries.reset(&source("mended"));
        retries.retain(|source| source.name != "gone");
        assert_eq!(retries.backoffs().len(), 1);
        assert_eq!(fail_all(), [500, 500, 1000].map(|millis| Some(Duration::from_millis(millis))));
    }
}
