//! The operator on a real cluster. `e2e/test` starts one and runs these; plain `cargo test` leaves them out.

mod admission;
mod bucket;
#[path = "../../tests/common/mod.rs"]
mod common;
mod faults;
mod models;
mod namespace;
mod node;
mod runs;
mod serving;
mod supplies;
mod targets;
