//! Runs that share pods take turns, since each would otherwise measure the other's load.
//!
//! A run holds its pods by a label on its orders, until it is told to stop. Only the order of those that wait is kept
//! in memory, and a restart can cost no more than that.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::ListParams};

use super::{owned_objects::OwnedObjects, target::TargetSnapshot};
use crate::{api::BenchmarkRun, pod::ConfigMapValue};

pub const HOLDS_PODS_LABEL: &str = "inferslo.dev/holds-pods";
/// A run that waits asks again several times in this long.
const PLACE_KEPT: Duration = Duration::from_secs(10);

/// Whoever has it locked may look for holders, and launch, before anybody else does.
#[derive(Default)]
pub struct Queue(BTreeMap<Place, (BTreeSet<String>, Instant)>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    namespace: String,
    since: Option<Timestamp>,
    name: String,
}

impl Queue {
    /// The name of a run that comes before `run`, if any does.
    pub async fn ahead_of(
        &mut self,
        run: &BenchmarkRun,
        wants: &TargetSnapshot,
        owned: &OwnedObjects,
    ) -> kube::Result<Option<String>> {
        let orders = owned.api::<ConfigMap>().list(&ListParams::default().labels(HOLDS_PODS_LABEL)).await?;
        let holder = |orders: &ConfigMap| {
            let holds = TargetSnapshot::get(orders).ok()??.servers();
            let owner = orders.owner_references().first().filter(|_| !owned.owns(orders))?;
            (!holds.is_disjoint(&wants.servers())).then(|| owner.name.clone())
        };
        let since = run.status.as_ref().and_then(|status| status.requested_at.as_ref()).map(|time| time.0);
        let place = Place { namespace: owned.owner.namespace.clone(), since, name: run.name_any() };
        Ok(self.take_turn(place, wants.servers(), orders.iter().find_map(holder), Instant::now()))
    }

    fn take_turn(
        &mut self,
        own: Place,
        servers: BTreeSet<String>,
        holder: Option<String>,
        now: Instant,
    ) -> Option<String> {
        let is_own = |place: &Place| (&place.namespace, &place.name) == (&own.namespace, &own.name);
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
    use super::*;

    #[test]
    fn runs_that_share_a_pod_go_oldest_first_and_one_that_stops_asking_loses_its_place() {
        let (mut queue, start) = (Queue::default(), Instant::now());
        for (second, name, asked_at, pods, holder, ahead) in [
            (0, "young", 2, "ab", Some("first"), Some("first")),
            (0, "old", 1, "bc", Some("first"), Some("first")),
            (1, "elsewhere", 3, "d", None, None),
            (1, "young", 2, "ab", None, Some("old")),
            (2, "old", 1, "bc", None, None),
            (3, "youngest", 4, "a", None, Some("young")),
            (12, "youngest", 4, "a", None, None),
        ] {
            let place =
                Place { namespace: String::new(), since: Timestamp::from_second(asked_at).ok(), name: name.into() };
            let (pods, now) = (pods.chars().map(String::from).collect(), start + Duration::from_secs(second));
            assert_eq!(
                queue.take_turn(place, pods, holder.map(String::from), now).as_deref(),
                ahead,
                "{name} at {second}"
            );
        }
    }
}
