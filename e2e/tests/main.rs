//! The operator on a real cluster. `e2e/test` starts one and runs these; plain `cargo test` leaves them out.

mod admission;
mod bucket;
mod chart;
#[path = "../../tests/common/mod.rs"]
mod common;
mod daemon;
mod etcd;
mod faults;
mod gateways;
mod gitops_health;
mod inputs;
mod models;
mod monitoring;
mod namespace;
mod pipelines;
mod release;
mod runs;
mod serial;
mod serving;
mod start_failures;
mod studies;
mod targets;
mod triggers;
mod upgrade;
