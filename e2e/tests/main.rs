//! The operator on a real cluster. `e2e/test` starts one and runs these; plain `cargo test` leaves them out.

mod admission;
mod alone;
mod bucket;
mod chart;
#[path = "../../tests/common/mod.rs"]
mod common;
mod faults;
mod gating;
mod health;
mod models;
mod monitoring;
mod namespace;
mod node;
mod pipelines;
mod runs;
mod serving;
mod starts;
mod studies;
mod supplies;
mod targets;
