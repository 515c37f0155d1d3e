//! The ways in from inference-perf and back out: its configuration, and its reports.

mod config;
mod leftovers;
mod reports;

pub use config::import;
pub use reports::{Records, export};
