//! inferslo checks LLM servers against their SLOs and learns their latency.
//!
//! [`api`] is the public interface. A module imports only from those that are listed before it here.

#[expect(clippy::duplicated_attributes, reason = "printer columns repeat their types")]
pub mod api;

mod base;

mod input;

// The core: plain functions over values, with no socket and no clock.
mod measure;

mod judge;

mod engine;

mod latency;

mod advisor;

mod plan;

// What talks to the world.
mod process;

mod http;

mod workload;

mod client;

mod telemetry;

mod load;

mod run;

mod inference_perf;
mod predictor;
mod sim;
mod view;

mod pod;

mod operator;

mod cli;

mod fuzz;

#[cfg(test)]
mod testing;

#[doc(hidden)]
pub use cli::main;

/// What the benchmarks and the fuzzer call. It is no public interface.
#[doc(hidden)]
pub mod internals {
    pub use crate::{
        advisor::{Confidence, OUTCOME, Setting},
        base::Seed,
        engine::{EngineModel, Recorder, Run, read_load, read_run},
        fuzz::parser,
        measure::read_records,
        plan::study::{Forecast, Goal, Measured, Next, Replica, Study, Trial},
    };
}
