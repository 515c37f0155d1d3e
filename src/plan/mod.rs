//! What to run next: a run's stages, a search's rates, a calibration's rounds and a study's trials.

pub mod calibration;
mod hold;
mod search;
mod stages;
pub mod study;
#[cfg(test)]
mod tests;

pub use stages::{Next, fixed_stages, fold, most_requests, next};
