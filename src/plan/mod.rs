//! What to run next: a run's stages, a search's rates, a calibration's rounds and a study's trials.

pub mod calibration;
mod search;
pub mod study;

pub use search::{judge_search, next_probe, probe_requests, settle_probe};
