//! One run with no cluster: its inputs, its worker, its output files and their upload.

mod bucket;
mod calibration;
mod climb;
mod config;
mod folder;
mod forecast;
mod guard;
mod inputs;
mod journal;
mod local;
mod models;
mod output;
mod recording;
mod sizing;
#[cfg(test)]
mod tests;
mod worker;

pub use bucket::Upload;
pub use calibration::{Calibrated, Calibrator, RoundProgress};
pub use climb::Climb;
pub use config::RunConfig;
pub use folder::{report_in, runs_in_folder};
pub use forecast::Forecaster;
pub use guard::Tripped;
pub use inputs::{API_KEY_VARIABLE, InputKind, RunInputs, Sources, check};
pub use journal::Journal;
pub use local::{Progress, run_locally};
pub use models::listed_no_models;
pub use output::{Output, RECORDS, REPORT, SAMPLES, lasting_baseline};
pub use recording::Recording;
pub use worker::Worker;
