//! The ways in from inference-perf and back out: its configuration, and its reports.

mod config;
mod leftovers;
mod lengths;
mod reports;
mod workloads;

pub use config::import;
pub use reports::{Records, export};
