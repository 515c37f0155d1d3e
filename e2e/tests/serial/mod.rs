//! Tests that disturb the whole cluster or need it quiet. `e2e/test` runs them after the others, one at a time
//! on each of two clusters.
//!
//! Each begins by asking for the [`Release`](crate::release::Release) that it needs, since the one before leaves its own.
//! They run in order of name, and neighbours that need the same one share it.

mod calibration;
mod cluster;
mod diagnosis;
mod operator;
mod pod_defaults;
mod stopping;
mod tuning;

use serde_json::{Value, json};

use crate::namespace::Namespace;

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
