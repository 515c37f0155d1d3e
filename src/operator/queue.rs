//! Runs that share pods take turns, since each would otherwise measure the other's load.
//!
//! A run holds its pods by a label on its orders, until it is told to stop. Only the order of those that wait is kept
//! in memory, and a restart can cost no more than that.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, PoisonError, Weak},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ListParams};
use tokio::sync::OwnedMutexGuard;

use super::{owned_objects::OwnedObjects, target::TargetSnapshot};
use crate::{api::BenchmarkRun, pod::ConfigMapValue};

pub const HOLDS_PODS_LABEL: &str = "inferslo.dev/holds-pods";
/// A run that waits asks again several times in this long.
const PLACE_KEPT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Queue {
    /// By namespace, which is as far as a run can reach pods. A lock lasts while a pass holds or awaits it.
    locks: Mutex<BTreeMap<String, Weak<NamespaceLock>>>,
    waiting: Mutex<WaitingRuns>,
}

type NamespaceLock = tokio::sync::Mutex<()>;

/// While this lives, no other run of its namespace looks for holders or launches.
pub struct LaunchLock {
    _guard: OwnedMutexGuard<()>,
}

/// Each with the servers that it wants, and when it last asked.
#[derive(Default)]
struct WaitingRuns(BTreeMap<QueuePosition, (BTreeSet<String>, Instant)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct QueuePosition {
    namespace: String,
    since: Option<Timestamp>,
    name: String,
}

impl Queue {
    /// The name of a run that comes before `run`, if any does. The answer holds for as long as the lock is kept.
    pub async fn ahead_of(
        &self,
        run: &BenchmarkRun,
        wants: &TargetSnapshot,
        owned: &OwnedObjects,
    ) -> kube::Result<(Option<String>, LaunchLock)> {
        let lock = self.lock(&owned.owner.namespace).await;
        let orders = owned.api::<ConfigMap>().list(&ListParams::default().labels(HOLDS_PODS_LABEL)).await?;
        let holder = |orders: &ConfigMap| {
            let holds = TargetSnapshot::get(orders).ok()??.servers();
            let owner = orders.owner_references().first().filter(|_| !owned.owns(orders))?;
            (!holds.is_disjoint(&wants.servers())).then(|| owner.name.clone())
        };
        let since = run.status.as_ref().and_then(|status| status.requested_at.as_ref()).map(|time| time.0);
        let place = QueuePosition { namespace: owned.owner.namespace.clone(), since, name: run.name_any() };
        let holder = orders.iter().find_map(holder);
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        Ok((waiting.take_turn(place, wants.servers(), holder, Instant::now()), lock))
    }

    async fn lock(&self, namespace: &str) -> LaunchLock {
        let lock = {
            let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(namespace).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(namespace.into(), Arc::downgrade(&lock));
            lock
        };
        LaunchLock { _guard: lock.lock_owned().await }
    }
}

impl WaitingRuns {
    fn take_turn(
        &mut self,
        own: QueuePosition,
        servers: BTreeSet<String>,
        holder: Option<String>,
        now: Instant,
    ) -> Option<String> {
        let is_own = |place: &QueuePosition| (&place.namespace, &place.name) == (&own.namespace, &own.name);
        self.0.retain(|place, (_, asked)| now - *asked < PLACE_KEPT && !is_own(place));
        let mut earlier = self.0.range(..&own).filter(|(place, _)| place.namespace == own.namespace);
        let waiter = earlier.find(|(_, (theirs, _))| !theirs.is_disjoint(&servers));
        let ahead = holder.or(waiter.map(|(place, _)| place.name.clone()))?;
        self.0.insert(own, (servers, now));
        Some(ahead)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_lock_holds_up_only_its_own_namespace_and_is_forgotten_once_free() {
        let queue = Queue::default();
        let try_lock = |namespace| queue.lock(namespace).now_or_never();
        let held = try_lock("a").unwrap();
        assert_eq!(["a", "b", "a"].map(|namespace| try_lock(namespace).is_some()), [false, true, false]);
        drop(held);
        assert_eq!(["a", "c"].map(|namespace| try_lock(namespace).is_some()), [true, true]);
        assert_eq!(Vec::from_iter(queue.locks.lock().unwrap().keys()), ["c"]);
    }

    #[test]
    fn runs_that_share_a_pod_go_oldest_first_and_one_that_stops_asking_loses_its_place() {
        let (mut queue, start) = (WaitingRuns::default(), Instant::now());
        for (second, name, asked_at, pods, holder, ahead) in [
            (0, "young", 2, "ab", Some("first"), Some("first")),
            (0, "old", 1, "bc", Some("first"), Some("first")),
            (1, "elsewhere", 3, "d", None, None),
            (1, "young", 2, "ab", None, Some("old")),
            (2, "old", 1, "bc", None, None),
            (3, "youngest", 4, "a", None, Some("young")),
            (12, "youngest", 4, "a", None, None),
        ] {
            let place = QueuePosition {
                namespace: String::new(),
                since: Timestamp::from_second(asked_at).ok(),
                name: name.into(),
            };
            let (pods, now) = (pods.chars().map(String::from).collect(), start + Duration::from_secs(second));
            assert_eq!(
                queue.take_turn(place, pods, holder.map(String::from), now).as_deref(),
                ahead,
                "{name} at {second}"
            );
        }
    }
}
