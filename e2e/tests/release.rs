//! The chart's release, which runs the operator.

use std::{mem::ManuallyDrop, sync::Once};

use serde_json::{Value, json};

use crate::{
    common::{finish, with},
    namespace::{Namespace, eventually, in_cluster},
};

pub const OPERATORS: &str = "app.kubernetes.io/component=operator";

/// A test asks for the values that it needs, and leaves them. Neighbours that need the same share one Helm upgrade.
pub struct Release {
    pub home: ManuallyDrop<Namespace>,
}

impl Release {
    /// With the values that `e2e/install` gives it.
    pub fn standard() -> Self {
        Self::with(json!({}))
    }

    pub fn with(changes: Value) -> Self {
        Self::reset_once();
        let release = Self::as_it_is();
        release.set(changes);
        release
    }

    /// An earlier `cargo test` may have left other values than the standard ones.
    pub fn reset_once() {
        static RESET: Once = Once::new();
        RESET.call_once(|| Self::as_it_is().set(json!({})));
    }

    fn as_it_is() -> Self {
        Self { home: ManuallyDrop::new(Namespace("inferslo".into())) }
    }

    /// Gives it the standard values with these `changes`, and returns when only pods with those values are left.
    pub fn set(&self, changes: Value) {
        let current = finish(in_cluster("helm").args(["get", "values", "inferslo", "-ninferslo", "-ojson"]), "");
        let current: Value = serde_json::from_str(&current.succeeded()).unwrap();
        let standard = json!({"image": current["image"], "podAnnotations": current["podAnnotations"], "tuning": {"enabled": true}});
        let wanted = with(standard, &changes);
        if wanted != current {
            let upgrade = ["upgrade", "inferslo", "charts/inferslo", "-ninferslo", "--values=-", "--wait"];
            finish(in_cluster("helm").args(upgrade), &wanted.to_string()).succeeded();
            let replicas = wanted["replicas"].as_u64().unwrap_or(1) as usize;
            eventually("the old pods to go", || (self.home.pods(OPERATORS).len() == replicas).then_some(()));
        }
    }

    /// The pod that holds the Lease, once that is not `other`.
    pub fn leader(&self, other: &str) -> String {
        eventually("a leader", || {
            let holder = self.home.kubectl("get lease/inferslo -ojsonpath={.spec.holderIdentity}");
            let holder = holder.split_once('_')?.0;
            // The Lease may still name a pod of an earlier test.
            self.home.pods(OPERATORS).into_iter().map(|(pod, _)| pod).find(|pod| pod == holder && pod != other)
        })
    }
}
