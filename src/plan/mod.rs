//! What to run next: a run's stages, a search's rates, a climb's levels, a plan's replicas, a calibration's rounds
//! and a study's trials.

pub mod calibration;
pub mod climb;
mod hold;
pub mod replicas;
mod search;
mod stages;
pub mod study;
#[cfg(test)]
mod tests;

pub use stages::{Next, fixed_stages, fold, most_requests, next};
