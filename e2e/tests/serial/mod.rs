//! Tests that disturb the whole cluster or need it quiet. `e2e/test` runs them one at a time, after the others.

mod cluster;
mod operator;
mod stopping;
mod tuning;

use std::mem::ManuallyDrop;

use serde_json::{Value, json};

use crate::{
    common::finish,
    namespace::{Namespace, eventually, in_cluster},
};

const OPERATORS: &str = "app.kubernetes.io/component=operator";

/// The release of the chart, which gets its values back when this is dropped.
struct Release {
    home: ManuallyDrop<Namespace>,
    original: Value,
}

impl Release {
    fn new() -> Self {
        let values = finish(in_cluster("helm").args(["get", "values", "inferslo", "-ninferslo", "-ojson"]), "");
        let original = serde_json::from_str(&values.succeeded()).unwrap();
        Self { home: ManuallyDrop::new(Namespace("inferslo".into())), original }
    }

    /// Returns when only the pods with these values are left.
    fn set(&self, changes: Value) {
        let values = crate::common::with(self.original.clone(), &changes);
        let upgrade = ["upgrade", "inferslo", "charts/inferslo", "-ninferslo", "--values=-", "--wait"];
        finish(in_cluster("helm").args(upgrade), &values.to_string()).succeeded();
        let replicas = values["replicas"].as_u64().unwrap_or(1) as usize;
        eventually("the old pods to go", || (self.home.pods(OPERATORS).len() == replicas).then_some(()));
    }

    /// The pod that holds the Lease, once that is not `other`.
    fn leader(&self, other: &str) -> String {
        eventually("a leader", || {
            let holder = self.home.kubectl("get lease/inferslo -ojsonpath={.spec.holderIdentity}");
            Some(holder.split_once('_')?.0.to_owned()).filter(|pod| pod != other)
        })
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.set(json!({}));
    }
}

/// `count` stages of 40 requests, at `rate`.
fn stages(count: usize, rate: u32) -> Value {
    json!({"load": {"stages": vec![json!({"rate": rate, "requests": 40}); count]}})
}

#[track_caller]
fn assert_sent_once(namespace: &Namespace, stages: u64) {
    let status = namespace.outcome("run", "SloMet");
    assert_eq!((&status["run"], &status["summary"]["requests"]["sent"]), (&json!(1), &json!(40 * stages)));
    assert_eq!(namespace.answered(), [20 * stages; 2]);
}
