//! inferslo checks LLM servers against their SLOs and learns their latency.
//!
//! [`api`] is the public interface. Each of the other modules imports only from the groups above its own.

#[expect(clippy::duplicated_attributes, reason = "printer columns repeat their types")]
pub mod api;

mod gzip;
mod hash;
mod http;
mod json;
mod linear;
mod process;
mod runtime;
mod text;

mod input;

mod workload;

mod client;
mod telemetry;

mod advisor;
mod latency;
mod load;

mod report;

mod inference_perf;
mod predictor;
mod run;
mod sim;
mod view;

mod pod;

mod operator;

mod cli;

#[cfg(test)]
mod testing;

#[doc(hidden)]
pub use cli::main;
